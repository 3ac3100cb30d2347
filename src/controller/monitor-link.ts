import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../core/model/errors';
import type { MonitorClient } from '../protocol/client';
import { thisProgram } from '../protocol/helpers';
import type { Order } from '../core/model/orders';
import type { OrderResult } from '../protocol/messages';
import { type HeldRecord, Replaced } from './held-record';

const LONGEST_RETRY = 30_000;
const PLACING_TAKES = 1000;

/** A controller's connection to the monitor. Its closing is how each learns that the other has died. */
export class MonitorLink {
  private client: MonitorClient | null = null;
  private open = true;
  private told: Promise<unknown> = Promise.resolve();
  private markConnected: () => void = () => undefined;
  readonly connected = new Promise<void>((resolve) => (this.markConnected = resolve));

  constructor(
    private readonly held: HeldRecord,
    private readonly obey: (order: Order) => OrderResult,
  ) {
    // The signal that follows a change goes out first.
    held.onChange = () => queueMicrotask(() => this.tell());
  }

  /** Stays connected until closed, starting the monitor again whenever it has gone. */
  async keep(): Promise<void> {
    const [{ connectToMonitor }, { orderSchema }] = await Promise.all([
      import('../protocol/client'),
      import('../core/model/orders'),
    ]);
    for (let pause = 100; this.open; pause = Math.min(pause * 2, LONGEST_RETRY)) {
      try {
        this.client = await connectToMonitor(thisProgram(), { order: (order) => this.obey(orderSchema.parse(order)) });
        this.held.assertHeld();
        await this.client.request('control', { record: this.held.value });
        this.markConnected();
        await this.client.closed;
        pause = 100;
        this.held.saveAll();
      } catch (error) {
        if (error instanceof Replaced) this.open = false;
        // A monitor that cannot be had is tried again. The TTL needs none.
        else if (!(error instanceof UserError)) pause = LONGEST_RETRY;
      }
      this.client?.close();
      this.client = null;
      await sleep(pause);
    }
  }

  /** Returns once the monitor has sent what it knows of the run's sessions in shared servers, if there is one. */
  async placeSessions(): Promise<void> {
    if (this.client)
      await Promise.race([this.client.request('placeSessions', {}).catch(() => null), sleep(PLACING_TAKES)]);
  }

  /** Gives the last change a moment to arrive, for a disk that could not take it. */
  async finish(): Promise<void> {
    this.open = false;
    // The last change is told in a microtask.
    await Promise.resolve();
    if (!this.client) return;
    await Promise.race([this.told, sleep(200)]);
  }

  private tell(): void {
    this.told = this.client?.request('control', { record: this.held.value }).catch(() => undefined) ?? this.told;
  }
}
