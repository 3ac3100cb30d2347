// One sample's facts about a run, as plain data.
import type { TrafficReading } from '../activity/stream';
import type { Moment } from '../model/deadline';
import type { Event } from '../model/events';
import type { Intervention, Note } from '../model/facts';
import type { Identity } from '../model/identity';
import type { RunRecord } from '../model/record';
import type { Finding } from './alerts';

export interface Observation {
  now: Moment;
  record: RunRecord;
  /** What has happened since the last sample, in order. */
  happened: Happening[];
  /** What the run has let go of. Its turns end only after the run's own ending has been taken in. */
  departed: Departure[];
  /** More has been written than has been read, so nothing may be concluded yet. */
  behind: boolean;
  /** Null in a replay, which has only a transcript. */
  machine: Machine | null;
}

export type Happening =
  // `slot` is the transcript's, `session` its session's key and `scope` that session's.
  | { type: 'events'; slot: number; session: number; scope: string; subagent: string | null; events: Event[] }
  // A harness's word on itself. `slot` is its main transcript's.
  | { type: 'status'; scope: string; slot: number | null; event: Event; fresh: boolean; startedAt: number }
  // A program's own events begin before the run did, and are believed.
  | { type: 'began'; at: number }
  // What a session has used so far will not be read again: its transcript was replaced, or it is no longer listed.
  | { type: 'carry'; session: number }
  | { type: 'sleep'; from: number; to: number }
  | { type: 'clock'; by: number }
  | { type: 'traffic'; reading: TrafficReading | null; failure: string | null }
  | { type: 'reset'; at: number; done: boolean; cause: Intervention & { is: 'reset' } };

export interface Departure {
  at: number;
  /** The transcripts that are no longer followed. */
  slots: number[];
  /** The harness that has gone, if it is one. `last` is its main transcript, unless another harness leads the run now. */
  harness?: { scope: string; leading: boolean; last: number | null };
  /** A scope whose rows will not be met again. */
  forget?: string;
}

export interface Machine {
  /** The run's processes that are alive, shared ones too. */
  processes: SampledProcess[];
  /** What is only likely to be its leftovers. */
  strays: { name: string; pid: number }[];
  topIsShell: boolean;
  /** Its top process has just gone, and so has the terminal at whose prompt it was started. */
  hungUp: boolean;
  /** Those that are not another's tool, and those that have only just gone. */
  harnesses: SampledHarness[];
  /** It has a session in a shared server, and so goes on without its top process. */
  hosting: boolean;
  /** The name of the harness that the run is known to be or to start, or `other`. */
  harness: string;
  /** Some transcript has rows that we know. */
  transcribed: boolean;
  /** What the run reports itself. It `reports` once it has told of more than heartbeats and usage. */
  events: { beats: boolean; reports: boolean; bytes: number };
  /** When a detached run's log was last written, if its output can be seen in no other way. */
  logWrittenAt: number | null;
  /** Why nothing can be concluded from its transcripts. */
  faults: Note[];
  notes: Note[];
  wokeAt: number;
  /** When whatever launched it was found gone, if it has no deadline and was not detached on purpose. */
  abandonedAt: number | null;
  /** Whether an order would reach its controller. */
  connected: boolean;
  /** Tokens spent by the runs inside it. */
  spentInside: number;
  /** The alerts of the loops that are joined to it. */
  loopFindings: Finding[];
}

export interface SampledProcess extends Identity {
  ppid: number;
  name: string;
  born: number;
  stopped: boolean;
  leader: boolean;
  sid: number | null;
  terminal: 'none' | 'foreground' | 'background';
  cpuMs: number;
  rssBytes: number;
  shared: boolean;
  /** Its parent is a harness's shared server, or a part of one. */
  underHost: boolean;
  /** Bytes read and written so far, and in how many reads. Null if they cannot be seen, or need not be. */
  io: { read: number; written: number; reads?: number } | null;
}

export interface SampledHarness {
  name: string;
  gone: boolean;
  /** With its wrappers. A session in a shared server has at most a worker. */
  pids: number[];
  startedAt: number;
  headless: boolean;
  asksUnseen: boolean;
  /** It is of a kind that keeps transcripts. */
  transcribes: boolean;
  /** A transcript or its own status says what it is doing. */
  known: boolean;
  /** It only shows what a shared server does. */
  client: boolean;
  /** For a session in one: the process that makes its model requests among others', and whether its tools can be told. */
  server: { pid: number | null; toolsSeen: boolean } | null;
}
