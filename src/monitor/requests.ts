// Answers clients.
import { UserError } from '../core/errors';
import { isSame } from '../core/record';
import { buildReport, type ReportedRun } from '../core/report';
import type { Run } from '../core/run';
import { quote } from '../core/text';
import type { TimelineEntry } from '../core/timeline';
import { type Method, type Params, REQUESTS, type Results } from '../protocol/messages';
import { deleteRun, readHistory } from '../store/history';
import { readRecord } from '../store/records';
import { readSeen } from '../store/seen';
import { readTimeline } from '../store/timeline';
import { moment } from '../system/clock';
import { attempt, realPath } from '../system/files';
import { changeTtl, closedRun, retryRequest, stopRun } from './actions';
import type { Client } from './client';
import { Root } from './loops';
import type { Monitor } from './monitor';
import { findTarget, listAttachable, type Target } from './targets';

type Handlers = { [M in Method]: (params: Params<M>) => Results[M] | Promise<Results[M]> };

export function answerer(
  monitor: Monitor,
  client: () => Client,
  { version, retire }: { version: string; retire: () => void },
): (method: string, params: unknown) => unknown {
  const target = async (run: string) => {
    await monitor.catchUp();
    return findTarget(monitor, client(), run);
  };
  const handlers: Handlers = {
    hello({ pid }) {
      client().pid = pid;
      return { version, pid: process.pid };
    },
    retire() {
      setTimeout(retire, 20);
      return null;
    },
    async watch({ folders, traces, window }) {
      const roots = folders.map((folder) => new Root(realPath(folder), traces, window));
      await Promise.all(roots.map((root) => monitor.search(root)));
      Object.assign(client(), { roots, window });
      await monitor.catchUp();
      return monitor.snapshotFor(client());
    },
    focus({ focused }) {
      Object.assign(client(), { focused }, focused && { focusedAt: Date.now() });
      return null;
    },
    async history(page) {
      await monitor.catchUp();
      return readHistory(page);
    },
    report: async ({ run }) => report(monitor, await target(run)),
    stop: async ({ run, when }) => stopRun(monitor, await target(run), when),
    ttl: async ({ run, change }) => changeTtl(monitor, await target(run), change),
    retry: async ({ run }) => retryRequest(monitor, await target(run)),
    async delete({ run }) {
      const found = await target(run);
      if (found.kind !== 'closed')
        throw new UserError('Only a run that has ended, with nothing left running, can be deleted.');
      deleteRun(found.id, !!attempt(() => readSeen(found.id))?.loop);
      monitor.runs.historyChanges++;
      monitor.pushSnapshots();
      return null;
    },
    processes: () => listAttachable(client()),
    control({ record }) {
      // The last word of a run that has been closed from its file is no news.
      const closed = () => attempt(() => readRecord(record.id))?.released;
      const run = monitor.runs.live.get(record.id) ?? (closed() ? null : monitor.runs.add(record));
      run?.accept(record);
      if (run && isSame(run.record.controller, record.controller)) run.line.connect(client().connection, record);
      monitor.tickSoon();
      return null;
    },
  };
  return (method, params) => {
    if (!Object.hasOwn(REQUESTS, method))
      throw new UserError(`The monitor does not know the request ${quote(method)}.`);
    const handle = handlers[method as Method] as (params: unknown) => unknown;
    return handle(REQUESTS[method as Method].parse(params));
  };
}

function report(monitor: Monitor, target: Target): ReportedRun {
  const now = moment();
  const stored = (id: string) => readTimeline(id).map(({ entry }) => entry);
  const withLoops = (run: Run, entries: TimelineEntry[], ids: string[]) => {
    const loopOf = (id: string) =>
      monitor.loops.live.find((file) => file.id === id)?.view(now, true)?.loop ?? attempt(() => readSeen(id))?.loop;
    return buildReport(run, entries, run.loop ? [run.loop] : ids.flatMap((id) => loopOf(id) ?? []), now.wall);
  };
  switch (target.kind) {
    case 'run':
      return withLoops(target.run.view(monitor.settings, now), target.run.entries(now.wall), target.run.seen.loops);
    case 'closed':
      return withLoops(closedRun(target.id), stored(target.id), attempt(() => readSeen(target.id))?.loops ?? []);
    case 'loop': {
      const joined = monitor.runs.live.get(target.file.joinedTo ?? '');
      const subagents = (joined?.entries(now.wall) ?? []).filter(({ kind }) => kind === 'subagent');
      return withLoops(target.file.view(now, true) ?? closedRun(target.file.id ?? ''), subagents, []);
    }
    case 'process':
      throw new UserError(
        `pid ${target.info.pid} (${target.info.name}) is not a run. \`stallwatch ttl\` makes it one.`,
      );
  }
}
