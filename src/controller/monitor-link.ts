import { setTimeout as sleep } from 'node:timers/promises';
import type { MonitorClient } from '../protocol/client';
import { thisProgram } from '../protocol/helpers';
import type { Order } from '../core/model/orders';
import type { OrderResult } from '../protocol/messages';
import { AGAIN, retry } from '../protocol/retry';
import { type HeldRecord, Replaced } from './held-record';
import { mayHaveHandedOver } from './hosted';

const PACING = { first: 100, longest: 10_000 };
const PLACING_TAKES = 1000;
/** For a run that may have some. Their server's database may have to be read first. */
const PLACING_MAY_TAKE = 4000;
const CONNECTING_TAKES = 1500;

/** A controller's connection to the monitor. Its closing is how each learns that the other has died. */
export class MonitorLink {
  private client: MonitorClient | null = null;
  private open = true;
  private told: Promise<unknown> = Promise.resolve();
  private markConnected: () => void = () => undefined;
  readonly connected = new Promise<void>((resolve) => (this.markConnected = resolve));

  constructor(
    private readonly held: HeldRecord,
    private readonly obey: (order: Order) => OrderResult | Promise<OrderResult>,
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
    await retry(PACING, async (backoff) => {
      if (!this.isOpen()) return null;
      try {
        this.client = await connectToMonitor(thisProgram(), { order: (order) => this.obey(orderSchema.parse(order)) });
        this.held.assertHeld();
        await this.client.request('control', { record: this.held.value });
        this.markConnected();
        await this.client.closed;
        backoff.reset();
        if (this.isOpen()) this.held.saveAll();
      } catch (error) {
        // A monitor that cannot be had is tried again. The TTL needs none.
        if (error instanceof Replaced) this.open = false;
      }
      this.client?.close();
      this.client = null;
      return AGAIN;
    });
  }

  /** Says whether the monitor has sent what it knows of the run's sessions in shared servers. */
  async placeSessions(): Promise<boolean> {
    const { handsOver, hosted } = this.held.value;
    const expected = handsOver !== null || hosted.length > 0;
    const isWorthWaiting = () => expected || mayHaveHandedOver(this.held.value);
    if (!this.client && !isWorthWaiting()) return false;
    const asked = this.connected
      .then(() => this.client?.request('placeSessions', {}))
      .then(
        (answer) => answer === null,
        () => false,
      );
    const answer = await Promise.race([asked, sleep(PLACING_TAKES, null)]);
    return answer ?? (isWorthWaiting() && Promise.race([asked, sleep(PLACING_MAY_TAKE - PLACING_TAKES, false)]));
  }

  /** Gives the last change a moment to arrive, for a disk that could not take it. */
  async finish(): Promise<void> {
    if (this.held.unsaved) await Promise.race([this.connected, sleep(CONNECTING_TAKES)]);
    this.open = false;
    // The last change is told in a microtask.
    await Promise.resolve();
    const { client } = this;
    if (client) await Promise.race([this.told, sleep(200)]);
    client?.close();
  }

  private isOpen(): boolean {
    return this.open;
  }

  private tell(): void {
    this.told = this.client?.request('control', { record: this.held.value }).catch(() => undefined) ?? this.told;
  }
}
