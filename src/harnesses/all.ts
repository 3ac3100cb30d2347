import { buzzAcp } from './buzz-acp';
import { claude } from './claude';
import { codex } from './codex';
import { gemini } from './gemini';
import type { Format, Harness } from './harness';
import { opencode } from './opencode';
import { ownEvents } from './own-events';

export const HARNESSES: Harness[] = [codex, gemini, opencode, claude, buzzAcp];

/** In the order in which they are tried on a row. */
export const FORMATS: Format[] = [...HARNESSES.flatMap((harness) => harness.records?.format ?? []), ownEvents];
