// buzz-acp: it keeps only a plain-text log, so all that can be read of it is the harnesses that it starts.
import type { Harness } from './harness';

export const buzzAcp: Harness = {
  name: 'buzz-acp',
  isHeadless: () => false,
  asksUnseen: false,
  matchedByFolder: false,
};
