import { buzzAcp } from './buzz-acp';
import { claude } from './claude';
import { codex } from './codex';
import { gemini } from './gemini';
import type { Format, Harness } from './harness';
import { opencode } from './opencode';
import { ownEvents } from './own-events';
import type { HarnessName } from './programs';

export const HARNESSES: Record<HarnessName, Harness> = { codex, gemini, opencode, claude, 'buzz-acp': buzzAcp };

/** In the order in which they are tried on a row. */
export const FORMATS: Format[] = [
  ...Object.values(HARNESSES).flatMap((harness) => harness.records?.format ?? []),
  ownEvents,
];
