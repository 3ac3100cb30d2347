/** What the editor underlines as it is typed, by what an option or a setting takes. The readers in src/ have the last word. */
export const SPELLINGS = {
  duration: {
    pattern: String.raw`^\s*(off|\d*\.?\d+|(\d*\.?\d+ ?[mshdw][a-z]*,? ?(and )?)+)\s*$`,
    patternErrorMessage: 'Write a duration like 90s, 15m, 1h30m or off.',
  },
  size: {
    pattern: String.raw`^\s*(off|0|\d*\.?\d+ ?[kKmMgGtT](i?[bB])?)\s*$`,
    patternErrorMessage: 'Write a size like 500M, 8G or off.',
  },
  count: {
    pattern: String.raw`^(off|\d[\d,_ ]*|\d+(\.\d+)? ?[kKmM])$`,
    patternErrorMessage: 'Write a count like 50000, 500k, 2M or off.',
  },
};
