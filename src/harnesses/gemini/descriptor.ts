import type { Descriptor } from '../descriptor';

export const gemini: Descriptor = {
  name: 'gemini',
  title: 'Gemini CLI',
  programs: /^gemini(-cli)?$/,
  chores: { first: /^(mcp|extensions?|skills?|hooks?)$/ },
  headless: { any: /^(-p|--prompt(=.*)?)$/s },
  resuming: { any: /^(-r|--resume(=.*)?)$/ },
  taskArguments: ['-p'],
  resumeArguments: ['--resume', '{session}'],
  marks: { flag: 'GEMINI_CLI' },
  waitingTools: /^\w+_background_(output|processes)$/i,
  asksUnseen: true,
  matchedByFolder: true,
  httpProxyForAll: true,
};
