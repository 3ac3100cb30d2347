// The monitor's side of a run's controller: it sends orders, and starts another when one is dead or suspended.
import { UserError } from '../../core/model/errors';
import { isSame } from '../../core/model/identity';
import type { RunRecord } from '../../core/model/record';
import type { Connection } from '../../protocol/connection';
import { ATTACH_COMMAND, type Handover, startHelper, tell, thisProgram } from '../../protocol/helpers';
import type { Order } from '../../core/model/orders';
import type { OrderResult } from '../../protocol/messages';
import { Backoff } from '../../protocol/retry';
import { elapsed } from '../../system/clock';
import { findProcess } from '../../system/processes';

const LONGEST_BACKOFF = 30_000;
const ORDER_PATIENCE = 2000;

export class ControllerLine {
  private line: { connection: Connection; controller: RunRecord['controller']; format: number } | null = null;
  /** When the replacement that has yet to connect or exit was started. */
  private startedAt: number | null = null;
  private readonly backoff = new Backoff({ first: 25, longest: LONGEST_BACKOFF });
  private retryAt = 0;

  constructor(private readonly onChange: () => void) {}

  get replacing(): boolean {
    return this.startedAt !== null;
  }

  isConnected(record: RunRecord): boolean {
    return isSame(this.line?.controller, record.controller);
  }

  /** `format` is that in which the controller writes, which tells how old it is. */
  connect(connection: Connection, { controller }: RunRecord, format: number): void {
    if (this.line?.connection === connection) return;
    this.line = { connection, controller, format };
    this.startedAt = null;
    this.backoff.reset();
    this.retryAt = 0;
    void connection.closed.then(() => {
      if (this.line?.connection === connection) this.line = null;
      this.onChange();
    });
  }

  /** Sees that the run has a live controller. One that is suspended is replaced only if it is `needed` now. */
  ensure(record: RunRecord, needed: boolean): void {
    if (record.phase !== 'held' || (this.isConnected(record) && !needed)) return;
    const now = elapsed();
    const waiting = this.startedAt !== null && now - this.startedAt < LONGEST_BACKOFF;
    const holder = findProcess(record.controller);
    if (waiting || now < this.retryAt || (holder && !(holder.stopped && needed))) return;
    const helper = startHelper(thisProgram(), [ATTACH_COMMAND, record.id], { talks: true });
    this.startedAt = now;
    void tell(helper, { record, secrets: null } satisfies Handover);
    helper.once('close', () => {
      if (this.startedAt !== now) return;
      this.startedAt = null;
      this.retryAt = elapsed() + this.backoff.next();
      this.onChange();
    });
  }

  async order(order: Order): Promise<OrderResult> {
    if (!this.line) throw new Unanswered();
    if (['limits', 'cancel-stop'].includes(order.kind) && this.line.format === 1) {
      throw new UserError('The run is held by Stallwatch 0.1, which can change only its deadline.');
    }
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
