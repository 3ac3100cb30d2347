// What a controller does at each of the monitor's orders.
import { changeRunLimits } from '../core/model/deadline';
import type { DeadlineChange } from '../core/model/duration';
import { UserError } from '../core/model/errors';
import type { Identity } from '../core/model/identity';
import type { Order } from '../core/model/orders';
import type { EndReason } from '../core/model/record';
import { testForHost } from '../harnesses/recognise';
import type { OrderResult } from '../protocol/messages';
import { elapsed } from '../system/clock';
import { findMembers, type Member } from '../system/members';
import type { ProcessTable } from '../system/process-table';
import type { HeldRecord } from './held-record';
import { loadHosts } from './hosted';
import type { RelayLink } from './relay-link';
import { sweep } from './sweep';

const TOOL_GRACE = 3000;

interface Controls {
  readonly held: HeldRecord;
  readonly relay: RelayLink | null;
  readonly deadline: { change(change: DeadlineChange): void };
  /** A stop is under way or done. */
  readonly stopped: boolean;
  stopIfThere(reason: EndReason, limit: number | null, now: boolean): void;
}

export function obey(order: Order, controls: Controls): OrderResult | Promise<OrderResult> {
  const { held, relay } = controls;
  if (controls.stopped && (order.kind === 'ttl' || order.kind === 'limits'))
    throw new UserError('The run is already being stopped.');
  switch (order.kind) {
    case 'stop':
      controls.stopIfThere(order.reason, order.limit, order.now);
      return null;
    case 'stop-after-turn':
      held.update({ afterTurn: held.value.afterTurn ?? Date.now() });
      return null;
    case 'cancel-stop':
      held.update({ afterTurn: null });
      return null;
    case 'ttl':
      controls.deadline.change(order.change);
      return null;
    case 'limits':
      held.update({ limits: changeRunLimits(held.value, order.changes) });
      return null;
    case 'hosted':
      if (order.hosted.length > 0) loadHosts().catch(() => undefined);
      if (!held.value.end) held.update({ hosted: order.hosted });
      return null;
    case 'stop-tool':
      stopTool(held, order.processes);
      return null;
    case 'traffic':
      return relay?.request('traffic', {}) ?? [];
    case 'reset':
      return !held.value.cause && (relay?.request('reset', { port: order.port }).then(Boolean) ?? false);
  }
}

function stopTool(held: HeldRecord, processes: Identity[]): void {
  const { grace, born, multiplexer } = held.value;
  const forceDue = elapsed() + Math.min(grace, TOOL_GRACE);
  const named = processes.map((identity) => ({ ...identity, name: '', shared: false }));
  const scope = { top: null, tags: [], born, multiplexer, isHost: testForHost };
  const scan = (table: ProcessTable, known: Member[]) =>
    held.value.cause ? [] : findMembers(table, { ...scope, known: [...named, ...known] });
  void sweep({ top: null, marked: false, scan, forceDue: () => forceDue });
}
