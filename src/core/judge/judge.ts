// The monitor's whole logic for one run: from what was known and what has been observed, to alerts, orders and changes.
// The dossier is advanced in place, since a long transcript folds millions of events into it.
import { addPause } from '../activity/active-time';
import { carryUsage } from '../activity/activity';
import { shiftTimes } from '../activity/shift-times';
import { findPause, takeEvidence, TRANSCRIPT_ONLY } from '../activity/signs';
import { findStreamNotes, findStreamSigns, takeTraffic } from '../activity/stream';
import type { Change } from '../model/change';
import type { Moment } from '../model/deadline';
import { MINUTE, SECOND } from '../model/duration';
import { advanceEnding } from '../model/ending';
import type { Note } from '../model/facts';
import type { Order } from '../model/orders';
import { isSame } from '../model/identity';
import type { RunRecord } from '../model/record';
import type { Settings } from '../model/settings';
import { NO_SLOT, type SlottedEntry, type TimelineEntry } from '../model/timeline';
import { spentTokens } from '../model/tokens';
import { findAlerts, findDeadlineAlert, findEndAlerts, type Finding, reconcileAlerts } from './alerts';
import { findChanges } from './changes';
import { endSubagents, type Fold, takeDeparture, takeEvents, takeStatus } from './conversations';
import type { Dossier } from './dossier';
import { enforce, findUnmeasured, takeReset } from './enforcement';
import { excuseFailures, readExitCode } from './failures';
import type { Departure, Happening, Machine, Observation } from './observation';
import { trackProcesses } from './processes';
import { findReadability, type Readability } from './readability';
import { stopOnAlerts } from './stop-on';

export interface Judgement {
  /** The observation's own, unless a run that no controller holds has just ended. */
  record: RunRecord;
  orders: Order[];
  changes: Change[];
  entries: SlottedEntry[];
}

/** A file's time is taken from a coarse clock, by which a harness's answer to our signal can seem to come before it. */
const FILE_CLOCK_LAG = 12;

export function judge(dossier: Dossier, observation: Observation, settings: Settings): Judgement {
  const { machine, behind, now } = observation;
  const alive = !machine || machine.hosting || machine.processes.some((each) => isSame(each, observation.record.top));
  const record = alive
    ? observation.record
    : endIfUnheld(observation.record, machine.hungUp ? 'hangup' : dossier.seenAlive ? 'exited' : 'lost', now.wall);
  const judgement: Judgement = { record, orders: [], changes: [], entries: [] };
  const add = (entry: TimelineEntry, slot = NO_SLOT) => void judgement.entries.push({ entry, slot });

  dossier.everRead ||= !!machine && (machine.transcribed || machine.harnesses.some(({ known }) => known));
  const readability = machine && findReadability(machine, dossier.everRead, now.wall);
  const beforeEvent = (at: number) => readability && fixEvidence(dossier, record, readability, at);
  const fold: Fold = { activity: dossier.activity, conversations: dossier.conversations, beforeEvent, onSpan: add };
  for (const happening of observation.happened) takeIn(dossier, fold, excuseFailures(happening, record));
  if (!behind) {
    endSubagents(fold);
    readExitCode(dossier.activity, record);
    beforeEvent(Infinity);
  }
  for (const departure of observation.departed) takeDeparture(fold, departure);

  if (machine && readability) {
    // The last signs of a run that has just gone are those that its ending needs.
    if (alive || record.end) readSigns(dossier, record, machine, readability, now);
    if (alive && !record.end) chart(dossier, record, now, add);
    dossier.seenAlive ||= alive;
    dossier.fault = readability.fault;
    if (!record.cause || readability.notes.length > 0) dossier.notes = findNotes(dossier, record, readability);
  } else dossier.signs = TRANSCRIPT_ONLY;
  if (behind) return judgement;

  const enforced = machine && enforce(dossier, record, machine, now);
  for (const span of enforced?.spans ?? []) add(span);
  raiseAlerts(dossier, { ...observation, record }, settings, enforced?.findings ?? []);
  const stops = machine?.connected
    ? stopOnAlerts(dossier.alerts, record, dossier.activity, dossier.signs, now.wall)
    : [];
  return {
    ...judgement,
    orders: [...(enforced?.orders ?? []), ...stops],
    changes: findChanges(dossier, record, now.wall),
  };
}

/** Ends all that is open in a run that is over, and gives its timeline's last entries. */
export function conclude(dossier: Dossier, departed: Departure[], endedAt: number): SlottedEntry[] {
  const { activity, conversations, charted } = dossier;
  const entries: SlottedEntry[] = [];
  const onSpan = (entry: TimelineEntry, slot: number) => void entries.push({ entry, slot });
  for (const departure of departed)
    takeDeparture({ activity, conversations, beforeEvent: () => undefined, onSpan }, departure);
  if (charted.at > 0)
    onSpan({ kind: 'sample', at: endedAt, tokens: spentTokens(activity.tokens), cpuPercent: 0, rssBytes: 0 }, NO_SLOT);
  charted.at = -Infinity;
  return entries;
}

/** Where there is a controller, it says how the run ended. */
function endIfUnheld(record: RunRecord, reason: 'hangup' | 'exited' | 'lost', now: number): RunRecord {
  if (record.phase !== 'watched') return record;
  const gone = { type: 'gone', reason, exitCode: null, signal: null } as const;
  return { ...record, ...advanceEnding(record, gone, now), phase: 'ended' };
}

function takeIn(dossier: Dossier, fold: Fold, happening: Happening): void {
  const { activity, stream, processes } = dossier;
  switch (happening.type) {
    case 'events':
      return takeEvents(fold, happening);
    case 'status':
      return takeStatus(fold, happening);
    case 'began':
      if (happening.at < activity.startedAt) shiftTimes(activity, happening.at - activity.startedAt);
      return;
    case 'carry':
      return carryUsage(activity, happening.session);
    case 'sleep':
      addPause(activity, happening.from, happening.to);
      stream.reading = null;
      return fold.onSpan({ kind: 'sleep', name: 'asleep', start: happening.from, end: happening.to }, NO_SLOT);
    case 'clock':
      shiftTimes(activity, happening.by);
      for (const conversation of dossier.conversations.bySlot.values()) conversation.lastEventAt += happening.by;
      processes.tools.lastActiveAt += happening.by;
      processes.calledSeenAt += happening.by;
      stream.reading = null;
      return;
    case 'traffic':
      return takeTraffic(stream, happening.reading, happening.failure);
    case 'reset':
      for (const span of takeReset(dossier, happening)) fold.onSpan(span, NO_SLOT);
  }
}

/** Fixes how the run stood when its ending began, before any event from after that is folded in. */
function fixEvidence(
  dossier: Dossier,
  { cause, end }: RunRecord,
  { transcript }: Readability,
  nextEventAt: number,
): void {
  if (!cause || dossier.evidence) return;
  const { activity, signs, seenAlive, processes, conversations } = dossier;
  const finished = cause.reason === 'exited' || cause.reason === 'failed-to-start';
  if (nextEventAt <= cause.at - (finished ? 0 : FILE_CLOCK_LAG)) return;
  const evidence = takeEvidence(activity, { ...signs, transcript }, cause.at);
  const turnOpen = transcript === 'silent' ? !finished || !!end?.signal : evidence.turnOpen || conversations.cutShort;
  const unseen = transcript === 'silent' && !(seenAlive && processes.outputSeen);
  dossier.evidence = unseen
    ? { turnOpen, unreadable: false }
    : { ...evidence, turnOpen, liveChildren: seenAlive ? evidence.liveChildren : undefined };
}

function readSigns(
  dossier: Dossier,
  record: RunRecord,
  machine: Machine,
  { transcript, sessionless = false }: Readability,
  now: Moment,
): void {
  const { activity, processes, stream } = dossier;
  const silent = transcript === 'silent';
  const harnesses = machine.harnesses.filter(({ gone }) => !gone);
  trackProcesses(processes, { record, machine: { ...machine, harnesses }, activity, silent, now });
  const signs = (dossier.signs = {
    transcript: processes.outputSeen ? transcript : 'unreadable',
    beats: machine.events.beats,
    headless: harnesses.length > 0 && harnesses.every(({ headless }) => headless),
    asksUnseen: silent ? processes.inForeground === true : harnesses.some((each) => each.asksUnseen && !each.headless),
    tools: processes.tools,
    calledSeenAt: processes.calledSeenAt,
    lingering: processes.lingering,
    unbegun: sessionless && !processes.toolEverSeen && processes.tools.count === 0,
    children: processes.children,
    memory: processes.harnessRssBytes,
    cpuPercent: processes.harnessCpuPercent,
    stopped: processes.stopped,
    stream: findStreamSigns(stream, activity),
    wokeAt: machine.wokeAt,
    abandonedAt: machine.abandonedAt,
  });
  activity.lastLife = Math.max(activity.lastLife, signs.stream?.lastReceivedAt ?? 0);
  addPause(activity, findPause(activity, signs, now.wall) ?? now.wall, now.wall);
}

/** Adds a point to the report's charts if one is due: often at first, then twice a minute. */
function chart(dossier: Dossier, { startedAt }: RunRecord, now: Moment, add: (entry: TimelineEntry) => void): void {
  const age = now.wall - startedAt;
  const span = now.elapsed - dossier.charted.at;
  if (span < (age < MINUTE ? 2 * SECOND : age < 10 * MINUTE ? 10 * SECOND : 30 * SECOND)) return;
  const { cpuMs, rssBytes } = dossier.processes;
  const cpuPercent = Math.round((100 * (cpuMs - dossier.charted.cpuMs)) / span);
  add({ kind: 'sample', at: now.wall, tokens: spentTokens(dossier.activity.tokens), cpuPercent, rssBytes });
  dossier.charted = { at: now.elapsed, cpuMs };
}

function findNotes({ processes, stream, activity, signs }: Dossier, record: RunRecord, { notes }: Readability): Note[] {
  const blind: Note[] = processes.outputSeen ? [] : [{ is: 'output-unseen' }];
  return [...notes, ...blind, ...findStreamNotes(stream, activity, record.relay), ...findUnmeasured(record, signs)];
}

function raiseAlerts(
  dossier: Dossier,
  { record, machine, now }: Observation,
  settings: Settings,
  enforced: Finding[],
): void {
  const { activity, signs, alerts } = dossier;
  if (record.end) {
    const found = findEndAlerts(
      activity.failure,
      machine ? [...machine.processes, ...machine.strays] : [],
      record.end.at,
    );
    return reconcileAlerts(alerts, found, alerts.at(-1)?.kind === 'leftovers' ? now.wall : record.end.at);
  }
  // While a run is being stopped, its alerts stay as they were.
  if (record.cause) return;
  const near = record.deadline && findDeadlineAlert(record.deadline, record.deadline.due - now.elapsed);
  const found = findAlerts({ activity, signs, settings, alerts, now: now.wall });
  const all = [...enforced, ...found, ...(machine?.loopFindings ?? []), ...(near ? [near] : [])];
  const firstOfEachKind = all.filter(({ kind }, index) => all.findIndex((each) => each.kind === kind) === index);
  reconcileAlerts(alerts, firstOfEachKind, now.wall);
}
