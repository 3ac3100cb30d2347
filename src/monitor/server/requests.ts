// Answers clients.
import { UserError } from '../../core/model/errors';
import { isLoopId } from '../../core/model/loop-id';
import { isSame } from '../../core/model/identity';
import { buildReport, type ReportedRun } from '../../core/present/report';
import type { Run } from '../../core/model/run';
import { quote } from '../../core/model/text';
import type { TimelineEntry } from '../../core/model/timeline';
import { type Method, type Params, REQUESTS, type Results } from '../../protocol/messages';
import { deleteRun, filterHistory, readRuns } from '../../store/history';
import { upgrade } from '../../store/formats';
import { readLoop } from '../../store/loops';
import { makeFolder, runFolder } from '../../store/paths';
import { readRecord, RECORD } from '../../store/records';
import { readAccount } from '../../store/accounts';
import { readTimeline } from '../../store/timeline';
import { moment } from '../../system/clock';
import { attempt, realPath } from '../../system/files';
import { cancelStop, changeLimits, changeTtl, closedRun, retryRequest, stopRun } from '../control/actions';
import type { Server } from '../discovery/hosts';
import type { Client } from './client';
import { Root } from '../observe/loops';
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
    async history({ limit, offset, filter }) {
      await monitor.catchUp();
      const page = readRuns(filterHistory(filter).slice(offset), limit);
      monitor.runs.shownLeftovers.note(page.runs);
      return page;
    },
    report: async ({ run }) => report(monitor, await target(run)),
    stop: async ({ run, when }) => stopRun(monitor, await target(run), when),
    cancelStop: async ({ run }) => cancelStop(monitor, await target(run)),
    ttl: async ({ run, change }) => changeTtl(monitor, await target(run), change),
    limit: async ({ run, changes }) => changeLimits(monitor, await target(run), changes),
    retry: async ({ run }) => retryRequest(monitor, await target(run)),
    async delete({ run }) {
      const found = await target(run);
      if (found.kind !== 'closed')
        throw new UserError('Only a run that has ended, with nothing left running, can be deleted.');
      deleteRun(found.id);
      // A loop's id follows from its trace, so an empty folder stays to say that it has been in the history once.
      if (isLoopId(found.id)) makeFolder(runFolder(found.id));
      monitor.runs.historyChanges++;
      monitor.pushSnapshots();
      return null;
    },
    processes: () => listAttachable(client()),
    async servers() {
      await monitor.catchUp();
      return monitor.runs.hosted.hosts.servers.map(viewServer);
    },
    async placeSessions() {
      await monitor.placeSessions();
      return null;
    },
    control({ record: sent }) {
      const record = upgrade(RECORD, sent, "The controller's record");
      // The last word of a run that has been closed from its file is no news.
      const closed = () => record.origin === 'cleanup' || attempt(() => readRecord(record.id))?.phase === 'ended';
      const run = monitor.runs.live.get(record.id) ?? (closed() ? null : monitor.runs.add(record));
      run?.accept(record);
      if (run && isSame(run.record.controller, record.controller))
        run.line.connect(client().connection, record, sent.format);
      monitor.roundSoon();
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

function viewServer({ harness, pid, sessions, frozen, failure }: Server): Results['servers'][number] {
  const unreachable = sessions.find(({ cannotEnd }) => cannotEnd)?.cannotEnd;
  const problem = failure
    ? `${failure.path} cannot be read, as ${failure.why}`
    : frozen
      ? 'it is suspended'
      : unreachable;
  const working = sessions.filter((session) => session.working).length;
  return { harness: harness.name, pid, sessions: sessions.length, working, problem: problem ?? null };
}

function report(monitor: Monitor, target: Target): ReportedRun {
  const now = moment();
  const stored = (id: string) => readTimeline(id).map(({ entry }) => entry);
  const withLoops = (run: Run, entries: TimelineEntry[], ids: string[]) => {
    const loopOf = (id: string) =>
      monitor.loops.live.find((file) => file.id === id)?.view(true)?.loop ?? attempt(() => readLoop(id))?.trace;
    return buildReport(run, entries, run.loop ? [run.loop] : ids.flatMap((id) => loopOf(id) ?? []), now.wall);
  };
  switch (target.kind) {
    case 'run':
      return withLoops(
        target.run.view(monitor.settings, now),
        target.run.entries(now.wall),
        target.run.observer.account.loops,
      );
    case 'closed':
      return withLoops(closedRun(target.id), stored(target.id), attempt(() => readAccount(target.id))?.loops ?? []);
    case 'loop': {
      const joined = monitor.runs.live.get(target.file.joinedTo ?? '');
      const subagents = (joined?.entries(now.wall) ?? []).filter(({ kind }) => kind === 'subagent');
      return withLoops(target.file.view(true) ?? closedRun(target.file.id ?? ''), subagents, []);
    }
    case 'process':
      throw new UserError(
        `pid ${target.info.pid} (${target.info.name}) is not a run. \`stallwatch ttl\` makes it one.`,
      );
  }
}
