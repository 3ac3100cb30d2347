import type { Connection } from '../../protocol/connection';
import type { Snapshot } from '../../protocol/messages';
import { isUnder } from '../../store/paths';
import type { Root } from '../observe/loops';

/** One editor window, CLI command or controller. */
export class Client {
  pid = 0;
  roots: Root[] = [];
  window = false;
  focused = false;
  focusedAt = 0;
  private sent = '';
  private missed = false;
  private sending = false;

  constructor(
    readonly connection: Connection,
    private readonly onIdle: () => void,
  ) {}

  covers(folder: string): boolean {
    return this.roots.some((root) => isUnder(folder, root.path));
  }

  /** Sends a snapshot if it differs from the last, and the last has been taken. A slow window gets fewer, never a queue. */
  push(build: () => Snapshot): void {
    this.missed = this.sending;
    if (!this.window || this.sending) return;
    const snapshot = build();
    const text = JSON.stringify(snapshot);
    if (text === this.sent) return;
    this.sent = text;
    this.sending = true;
    const taken = () => {
      this.sending = false;
      if (this.missed) this.onIdle();
    };
    this.connection.request('snapshot', snapshot).then(taken, taken);
  }
}
