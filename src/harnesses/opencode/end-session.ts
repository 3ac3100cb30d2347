// Asks an opencode server to end one session with its subagents.
import * as z from 'zod/mini';
import { statOf } from '../../system/files';
import { SqliteReader } from '../../system/sqlite';
import type { SessionRef } from '../../core/model/hosted';
import { settle } from '../host-calls';
import { type Api, openApi } from './api';
import { withFamily } from './database';
import { WORKING_2 } from './session-states';

const NOT_ITS_OWN = 'its turn is open, but not in this server: another opencode has it, or was killed in it';

const time = z.nullish(z.number());
const ids = z.array(z.object({ id: z.string() }));
const byId = z.record(z.string(), z.object({ type: z.string() }));
const within = <Schema extends z.ZodMiniType>(data: Schema) => z.object({ data });
const messagesSchema = z.array(z.object({ info: z.object({ role: z.string(), time: z.object({ completed: time }) }) }));
const sessionSchema = z.object({
  id: z.string(),
  parentID: z.nullish(z.string()),
  time: z.object({ busy: time, idle: time }),
  location: z.object({ directory: z.string() }),
});
const schedulesSchema = z.array(z.object({ id: z.string(), sessionID: z.nullish(z.string()), status: z.string() }));
const shellsSchema = z.array(
  z.object({
    id: z.string(),
    status: z.string(),
    metadata: z.nullish(z.object({ sessionID: z.optional(z.unknown()) })),
  }),
);

export async function endSession(ref: SessionRef): Promise<void> {
  const api = await openApi(ref);
  // In opencode 1, a turn dies with its server.
  if (ref.where.version === '1') return api ? endInVersion1(api, ref) : undefined;
  if (api) return endInVersion2(api, ref);
  if (await isSuspended(ref)) throw new Error('its server has gone, and will resume the turn when it next starts');
}

async function endInVersion1(api: Api, { session, where }: SessionRef): Promise<void> {
  const folder = `directory=${encodeURIComponent(where.cwd ?? '')}`;
  let aborted = false as boolean;
  await settle(async () => {
    const family = new Set([session]);
    for (const id of family) {
      for (const child of (await api(`GET /session/${id}/children?${folder}`, ids, 404)) ?? []) family.add(child.id);
    }
    const states = await api(`GET /session/status?${folder}`, byId);
    const busy = [...family].filter((id) => (states?.[id]?.type ?? 'idle') !== 'idle');
    for (const id of busy) await api(`POST /session/${id}/abort?${folder}`, z.unknown());
    aborted ||= busy.length > 0;
    return busy.length > 0;
  });
  if (aborted) return;
  const last = (await api(`GET /session/${session}/message?limit=1&${folder}`, messagesSchema, 404))?.at(-1)?.info;
  if (last?.role === 'assistant' && !last.time.completed) throw new Error(NOT_ITS_OWN);
}

async function endInVersion2(api: Api, { session }: SessionRef): Promise<void> {
  let family: z.infer<typeof sessionSchema>[] = [];
  await settle(async () => {
    const main = await api(`GET /api/session/${session}`, within(sessionSchema), 404);
    family = main ? [main.data] : [];
    for (const { id } of family) {
      const children = await api(`GET /api/session?parentID=${id}&limit=1000`, within(z.array(sessionSchema)));
      // A version that ignored the filter would list other people's sessions.
      family.push(...(children?.data.filter((child) => child.parentID === id) ?? []));
    }
    const active = (await api('GET /api/session/active', within(byId)))?.data ?? {};
    const busy = family.filter(({ id }) => id in active);
    for (const { id } of family) await pauseSchedules(api, id);
    for (const { id } of busy) await api(`POST /api/session/${id}/interrupt`, z.unknown());
    // The end of each begins a turn, which the next round interrupts.
    return (await endShells(api, family)) || busy.length > 0;
  });
  if (family.some(({ time }) => (time.busy ?? 0) > (time.idle ?? 0))) throw new Error(NOT_ITS_OWN);
}

/** Schedules are an experiment, which the server forbids unless it is turned on. */
async function pauseSchedules(api: Api, session: string): Promise<void> {
  const schedules = await api(`GET /api/experimental/schedule?sessionID=${session}`, within(schedulesSchema), 403, 404);
  for (const { id, status, sessionID } of schedules?.data ?? []) {
    if (status === 'active' && sessionID === session)
      await api(`POST /api/experimental/schedule/${id}/pause`, z.unknown());
  }
}

async function endShells(api: Api, family: z.infer<typeof sessionSchema>[]): Promise<boolean> {
  let found = false;
  for (const directory of new Set(family.map(({ location }) => location.directory))) {
    const folder = `location%5Bdirectory%5D=${encodeURIComponent(directory)}`;
    for (const { id, status, metadata } of (await api(`GET /api/shell?${folder}`, within(shellsSchema)))?.data ?? []) {
      if (status !== 'running' || !family.some((session) => session.id === metadata?.sessionID)) continue;
      await api(`DELETE /api/shell/${id}?${folder}`, z.unknown(), 404);
      found = true;
    }
  }
  return found;
}

/** If the database cannot be read, it may be. */
async function isSuspended({ session, where: { database = '', program = '' } }: SessionRef): Promise<boolean> {
  const sqlite = new SqliteReader(statOf(program) ? program : process.execPath);
  const working = `${withFamily('session_v2')} SELECT id FROM session_v2 s WHERE id IN family AND ${WORKING_2}`;
  const rows = await sqlite.query(database, [[working, session]]).catch(() => null);
  sqlite.close();
  return rows?.length !== 0;
}
