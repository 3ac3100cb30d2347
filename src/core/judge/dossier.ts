// All that has been concluded about one run: the state that `judge` carries from one observation to the next.
import { addPause } from '../activity/active-time';
import { type Activity, newActivity, openSpans } from '../activity/activity';
import { type Signs, TRANSCRIPT_ONLY } from '../activity/signs';
import { newStream, type Stream } from '../activity/stream';
import { type Account, CLOCKS, type Evidence, type SubagentCall } from '../model/account';
import type { Note, RaisedAlert } from '../model/facts';
import type { Span } from '../model/timeline';
import { newTold, type Told } from './changes';
import { type Conversations, newConversations } from './conversations';
import { type Enforcement, newEnforcement } from './enforcement';
import { newProcessTrack, type ProcessTrack } from './processes';

export interface Dossier {
  activity: Activity;
  conversations: Conversations;
  processes: ProcessTrack;
  stream: Stream;
  signs: Signs;
  enforcement: Enforcement;
  alerts: RaisedAlert[];
  notes: Note[];
  evidence: Evidence | null;
  told: Told;
  /** Its transcripts should be readable and are not. */
  fault: boolean;
  /** Some harness in it has been read, so a gap between two is no blindness. */
  everRead: boolean;
  seenAlive: boolean;
  /** The last point on the report's charts, by the elapsed clock. */
  charted: { at: number; cpuMs: number };
}

const PAUSES_SAVED = 100;

/** `stored` is what an earlier monitor saved. The sessions that it had not settled are read again from their start. */
export function openDossier(startedAt: number, stored: Account | null, now: number): Dossier {
  const open = new Set(stored?.sessions.filter(({ until }) => until === null).map(({ key }) => key));
  const settled = (stored?.usage ?? []).filter(({ session }) => !open.has(session));
  const activity = newActivity(startedAt, settled);
  for (const clock of CLOCKS) activity[clock] = stored?.clocks[clock] ?? activity[clock];
  activity.lastLife = activity.lastProgress;
  activity.failure = stored?.failure ?? null;
  for (const { from, to } of stored?.pauses ?? []) addPause(activity, from, to);
  addPause(activity, stored?.watchedUntil ?? Infinity, now);
  return {
    activity,
    conversations: newConversations(stored?.subagents.filter(({ until }) => until !== null) ?? []),
    processes: newProcessTrack(),
    stream: newStream(),
    signs: { ...TRANSCRIPT_ONLY, transcript: 'unreadable' },
    enforcement: newEnforcement(),
    alerts: stored?.alerts ?? [],
    notes: stored?.notes ?? [],
    evidence: stored?.evidence ?? null,
    told: newTold(stored),
    fault: false,
    everRead: stored?.sessions.some(({ until }) => until !== null) ?? false,
    seenAlive: false,
    charted: { at: -Infinity, cpuMs: 0 },
  };
}

/** Adds the dossier's part to an account that has the observer's. */
export function accountFor({ activity, conversations, alerts, notes, evidence }: Dossier, observed: Account): Account {
  const working = [...activity.threads].flatMap(({ subagent: name, turn }): SubagentCall[] =>
    name !== null && turn ? [{ name, since: turn.since, until: null }] : [],
  );
  const clocks = CLOCKS.filter((clock) => activity[clock] > -Infinity).map(
    (clock) => [clock, activity[clock]] as const,
  );
  return {
    ...observed,
    usage: [...activity.usage.values()],
    alerts,
    notes,
    evidence,
    failure: activity.failure,
    subagents: [...conversations.finished, ...working],
    clocks: Object.fromEntries(clocks),
    pauses: activity.pauses.slice(-PAUSES_SAVED),
  };
}

/** What is still going on, as if it ended `now`. */
export function listOpenSpans({ activity, enforcement }: Dossier, now: number): Span[] {
  return [...[...activity.threads].flatMap((thread) => openSpans(thread, now)), ...enforcement.deferrals.values()];
}
