// Asks Codex's app server to end one thread with its subagents, or to name that thread's terminal.
import * as z from 'zod/mini';
import { listenersOf } from '../../system/listeners';
import { findProcess, reader } from '../../system/processes';
import type { SessionRef } from '../../core/model/hosted';
import { CALL_LIMIT, settle } from '../host-calls';
import { Connection, Refusal } from './connection';

export const UNREACHABLE = 'its server listens only to the program that started it, so stop it there';

const text = z.nullish(z.string());
const loadedSchema = z.object({ data: z.array(z.string()), nextCursor: text });
const threadSchema = z.object({
  thread: z.object({ id: z.string(), sessionId: text, parentThreadId: text, status: z.object({ type: z.string() }) }),
});
const goalSchema = z.object({ goal: z.nullish(z.object({ status: z.string() })) });
const turnsSchema = z.object({ data: z.array(z.object({ id: z.string() })) });
const serversSchema = z.object({ data: z.array(z.object({ name: z.string(), httpOrigin: text })) });
type Thread = z.infer<typeof threadSchema>['thread'];

/** A server that has replaced the one in `ref` has the same socket, and may have loaded the thread again. */
export async function endSession(ref: SessionRef): Promise<void> {
  const { socket } = ref.where;
  const connection = socket ? await Connection.open(socket) : null;
  if (!connection) {
    // A turn dies with its server, and no later one takes it up unasked.
    if (!holdsThread(ref)) return;
    throw new Error(socket ? `its server does not listen at ${socket}` : UNREACHABLE);
  }
  const unloadedBy = performance.now() + CALL_LIMIT;
  try {
    await settle(async () => {
      const family = await findFamily(connection, ref.session);
      if (family.length === 0 && holdsThread(ref)) {
        // A thread that is being unloaded is unlisted a moment before its rollout is closed.
        if (performance.now() < unloadedBy) return true;
        throw new Error(`the server at ${socket ?? ''} does not know it`);
      }
      // Parents come first, since a subagent's end would wake them.
      let found = false;
      for (const thread of family) found = (await endThread(connection, thread)) || found;
      return found;
    });
  } finally {
    connection.close();
  }
}

/** Each terminal serves tools to its threads on a port of its own. */
export async function findClients({ session, where }: SessionRef, pids: number[]): Promise<number[]> {
  const connection = where.socket ? await Connection.open(where.socket) : null;
  if (!connection) return [];
  try {
    const { data } = await connection.call('mcpServerStatus/list', { threadId: session }, serversSchema);
    const port = Number(/:(\d+)$/.exec(data.find(({ name }) => name === 'codex_tui')?.httpOrigin ?? '')?.[1]);
    const listeners = await Promise.all(pids.map(listenersOf));
    return pids.filter((_, index) => listeners[index]?.some((listener) => listener.port === port));
  } finally {
    connection.close();
  }
}

function holdsThread({ server, session }: SessionRef): boolean {
  return !!findProcess(server) && reader.openFiles(server.pid).some((path) => path.endsWith(`${session}.jsonl`));
}

async function findFamily(connection: Connection, session: string): Promise<Thread[]> {
  const ids: string[] = [];
  let cursor: string | null | undefined;
  do {
    const page = await connection.call('thread/loaded/list', { cursor }, loadedSchema);
    ids.push(...page.data);
    cursor = page.nextCursor === cursor ? null : page.nextCursor;
  } while (cursor);
  const reading = ids.map((threadId) => {
    const read = connection.call('thread/read', { threadId }, threadSchema);
    // Another thread may have been unloaded since it was listed.
    return threadId === session ? read : unlessRefused(read);
  });
  const threads = (await Promise.all(reading)).flatMap((read) => read?.thread ?? []);
  const family = new Set([session]);
  for (const above of family) {
    for (const { id, parentThreadId, sessionId } of threads) {
      if (parentThreadId && (parentThreadId === above || sessionId === above)) family.add(id);
    }
  }
  return [...family].flatMap((id) => threads.find((thread) => thread.id === id) ?? []);
}

/** Says whether the thread had work. */
async function endThread(connection: Connection, { id: threadId, status }: Thread): Promise<boolean> {
  // A server with goals turned off refuses the question.
  const goal = (await unlessRefused(connection.call('thread/goal/get', { threadId }, goalSchema)))?.goal;
  const pursued = goal?.status === 'active';
  if (pursued) await connection.call('thread/goal/set', { threadId, status: 'paused' }, z.unknown());
  const active = status.type === 'active';
  if (active) {
    const [turn] = (await connection.call('thread/turns/list', { threadId, limit: 1 }, turnsSchema)).data;
    // It is refused if the turn has just ended. The next round sees whether it has.
    if (turn) await unlessRefused(connection.call('turn/interrupt', { threadId, turnId: turn.id }, z.unknown()));
  }
  // An interrupt leaves the turn's commands running. Those that this misses carry the thread's mark.
  await unlessRefused(connection.call('thread/backgroundTerminals/clean', { threadId }, z.unknown()));
  return pursued || active;
}

async function unlessRefused<Result>(call: Promise<Result>): Promise<Result | null> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}
