import type { Descriptor } from '../descriptor';

export const buzzAcp: Descriptor = {
  name: 'buzz-acp',
  title: 'buzz-acp',
  programs: /^buzz-acp$/,
  // It drains for 30 s on TERM.
  grace: 60_000,
  // It keeps only a plain-text log, so all that can be read of it is the harnesses that it starts.
  unreadable: true,
};
