// Format 1's `seen.json`, and what it becomes. That format kept a loop as a run, and alerts and notes as sentences.
import * as z from 'zod/mini';
import { newAccount } from '../core/model/account';
import type { Note, RaisedAlert } from '../core/model/facts';
import type { Session } from '../core/model/session';
import { tokensSchema } from '../core/model/tokens';

const time = z.pipe(z.string(), z.transform(Date.parse));
const sourceSchema = z.object({
  format: z.string(),
  path: z.string(),
  scope: z.string(),
  since: z.number(),
  session: z.string(),
  stamps: z.array(z.tuple([z.number(), z.number()])),
});
const seenSchema = z.looseObject({
  tokens: tokensSchema,
  alerts: z.array(z.object({ kind: z.string(), message: z.string(), since: time, until: z.nullable(time) })),
  notes: z.array(z.string()),
  subagents: z.array(z.object({ name: z.string(), startedAt: time, endedAt: z.nullable(time) })),
  transcript: z.nullable(z.string()),
  resume: z.nullable(z.array(z.string())),
  sources: z.array(sourceSchema),
  loop: z.unknown(),
});
type Seen = z.infer<typeof seenSchema>;

const loopRecordSchema = z.object({
  id: z.string(),
  name: z.string(),
  harness: z.string(),
  cwd: z.string(),
  startedAt: z.number(),
  end: z.object({ at: z.number() }),
});

export function upgradeAccount(old: unknown): unknown {
  const seen = seenSchema.parse(old);
  const { tokens, subagents, transcript, resume, sources } = seen;
  // A database's source named all of a process's sessions at once.
  const sessions = sources.flatMap((source, slot) => source.session.split(',').map((id) => ({ source, slot, id })));
  const named = ({ source, id }: (typeof sessions)[number]) => source.path === transcript || !!resume?.includes(id);
  const latest = Math.max(0, sessions.findLastIndex(named));
  const upgraded = sessions.map(({ source: { format, scope, since, path, stamps }, slot, id }, key): Session => {
    const first = sessions[key - 1]?.slot !== slot;
    return {
      key,
      harness: format,
      id,
      scope,
      since,
      until: null,
      yielded: [],
      transcripts: [{ slot: first ? slot : sources.length + key, path, subagent: null, stamps }],
      file: key === latest ? transcript : null,
      resume: key === latest ? resume : null,
    };
  });
  const kept = ['members', 'tags', 'harness', 'evidence', 'pauses', 'watchedUntil', 'loops'].map((key) => [
    key,
    seen[key],
  ]);
  return {
    ...newAccount(),
    format: 2,
    ...(Object.fromEntries(kept) as object),
    ...upgradeSentences(seen),
    sessions: upgraded,
    latest,
    // If the run is still live, its sessions are all open, and are counted afresh.
    usage: [{ session: latest, model: null, tokens }],
    subagents: subagents.map(({ name, startedAt, endedAt }) => ({ name, since: startedAt, until: endedAt })),
    nextKey: sources.length + sessions.length,
  };
}

export function upgradeLoop(old: unknown): unknown {
  const { record, seen } = z.object({ record: loopRecordSchema, seen: seenSchema }).parse(old);
  const { id, name, harness, cwd: folder, startedAt, end } = record;
  return {
    format: 2,
    id,
    name,
    harness,
    folder,
    startedAt,
    endedAt: end.at,
    ...upgradeSentences(seen),
    trace: seen.loop,
  };
}

function upgradeSentences({ alerts, notes }: Seen): { alerts: RaisedAlert[]; notes: Note[] } {
  return {
    alerts: alerts.map(({ kind, message, since, until }) => ({
      kind,
      fact: { is: 'worded', text: message },
      since,
      until,
    })),
    notes: notes.map((text) => ({ is: 'worded', text })),
  };
}
