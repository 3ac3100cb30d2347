// The monitor's side of a run's controller: it sends orders, and starts another when one is dead or suspended.
import { UserError } from '../core/errors';
import { isSame, type RunRecord } from '../core/record';
import type { Connection } from '../protocol/connection';
import { ATTACH_COMMAND, startHelper, thisProgram } from '../protocol/helpers';
import type { Order, OrderResult } from '../protocol/orders';
import { readRecord, saveRecord } from '../store/records';
import { elapsed } from '../system/clock';
import { attempt } from '../system/files';
import { findProcess } from '../system/processes';

const LONGEST_BACKOFF = 30_000;
const ORDER_PATIENCE = 2000;

export class ControllerLine {
  private line: { connection: Connection; controller: RunRecord['controller'] } | null = null;
  /** When the replacement that has yet to connect or exit was started. */
  private startedAt: number | null = null;
  private failures = 0;
  private retryAt = 0;

  constructor(private readonly onChange: () => void) {}

  get replacing(): boolean {
    return this.startedAt !== null;
  }

  isConnected(record: RunRecord): boolean {
    return isSame(this.line?.controller, record.controller);
  }

  connect(connection: Connection, { controller }: RunRecord): void {
    if (this.line?.connection === connection) return;
    this.line = { connection, controller };
    this.startedAt = null;
    this.failures = this.retryAt = 0;
    void connection.closed.then(() => {
      if (this.line?.connection === connection) this.line = null;
      this.onChange();
    });
  }

  /** Sees that the run has a live controller. One that is suspended is replaced only if it is `needed` now. */
  ensure(record: RunRecord, needed: boolean): void {
    if (record.released || (this.isConnected(record) && !needed)) return;
    const now = elapsed();
    const waiting = this.startedAt !== null && now - this.startedAt < LONGEST_BACKOFF;
    const holder = findProcess(record.controller);
    if (waiting || now < this.retryAt || (holder && !(holder.stopped && needed))) return;
    // The replacement goes by the file, which must not be what has been lost.
    if (!attempt(() => readRecord(record.id))) attempt(() => saveRecord(record));
    this.startedAt = now;
    startHelper(thisProgram(), [ATTACH_COMMAND, record.id]).once('close', () => {
      if (this.startedAt !== now) return;
      this.startedAt = null;
      this.retryAt = elapsed() + Math.min(LONGEST_BACKOFF, 25 * 2 ** this.failures++);
      this.onChange();
    });
  }

  async order(order: Order): Promise<OrderResult> {
    if (!this.line) throw new Unanswered();
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>(
      (_, reject) => (timer = setTimeout(() => reject(new Unanswered()), ORDER_PATIENCE)),
    );
    try {
      return await Promise.race([this.line.connection.request<OrderResult>('order', order), late]);
    } finally {
      clearTimeout(timer);
    }
  }
}

export class Unanswered extends UserError {
  constructor() {
    super("The run's controller did not answer.");
  }
}
