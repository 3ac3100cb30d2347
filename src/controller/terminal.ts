// The terminal that a harness draws on. A TUI that is stopped may have no time to put it back as it was.
import { constants, openSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { Identity } from '../core/model/identity';
import { elapsed } from '../system/clock';
import { attempt, statOf } from '../system/files';
import { findProcess, reader, self } from '../system/processes';
import { runBriefly, say, write } from './say';

const REPORTS_OFF = '\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l';

/**
 * Leaves the alternate screen, and ends mouse, focus and paste reports, key protocols, a hidden cursor and colours.
 * Leaving restores a saved cursor, so the cursor is saved first, for a program that never entered that screen.
 */
const RESET = `\x1b7\x1b[?1049l${REPORTS_OFF}\x1b[?2004l\x1b[<u\x1b[>4m\x1b[?25h\x1b[0m`;

const IF_RAW = 'case $(stty -a <&1) in *-icanon*) printf %s "$0" ;; *) false ;; esac';
/** Reads until nothing has come for a tenth of a second. Node has no `tcflush`. */
const DROP_INPUT = 'exec </dev/tty; was=$(stty -g); stty -icanon -echo min 0 time 1; cat >/dev/null; stty "$was"';

export class Terminal {
  private closedAt: number | undefined;
  private opened: number | null = null;
  private hadTui: boolean | undefined;

  /** `user` has the keyboard whenever the harness has. */
  private constructor(
    private readonly user: Identity,
    private readonly device: number | string,
  ) {}

  /** The one that a harness inherits from us. With its output in a pipe, the screen may be a pager's. */
  static own(): Terminal | null {
    const piped = statOf('/dev/fd/1')?.isFIFO();
    const fd = [1, ...(piped ? [] : [2])].find((each) => isatty(each));
    return fd === undefined ? null : new Terminal(self(), fd);
  }

  /** That of a harness which was started by hand. */
  static of(top: Identity | null): Terminal | null {
    const device = top && attempt(() => findProcess(top)) && reader.output(top.pid);
    return top && device && /^\/dev\/(pts\/|tty)\w+$/.test(device) ? new Terminal(top, device) : null;
  }

  look(): void {
    if (!this.isThere()) this.closedAt ??= elapsed();
  }

  /** Work that has outlived its terminal for longer was meant to. */
  hasJustClosed(): boolean {
    this.look();
    return this.closedAt !== undefined && elapsed() - this.closedAt < reader.interval * 2;
  }

  /** As a stop begins, or just `after`, ends the reports that no TUI will be left to read. */
  hush(after: boolean): void {
    const fd = this.hadTui === undefined && process.platform !== 'win32' ? this.reach() : null;
    if (fd === null) return;
    const hush = () => (this.hadTui = runBriefly(IF_RAW, REPORTS_OFF, fd));
    if (after) setImmediate(hush);
    else hush();
  }

  /** Node itself restores the line settings as it exits, and so does an interactive shell after a job is killed. */
  reset(why?: string): void {
    const fd = this.reach();
    if (fd === null) return;
    write(fd, RESET);
    if (typeof this.device === 'number') {
      // The shell would take for its own what was typed or reported to the TUI.
      if (this.hadTui) runBriefly(DROP_INPUT, '', fd, 1000);
    } else if (why) {
      write(fd, '\r\n');
      say(why, fd);
    }
  }

  private isThere(): boolean {
    return typeof this.device === 'number' ? isatty(this.device) : statOf(this.device) !== null;
  }

  /** Another's terminal is opened while the harness is still in its foreground, so that it cannot be a later one. */
  private reach(): number | null {
    const { device, user } = this;
    const inFront = () => process.platform === 'win32' || attempt(() => findProcess(user))?.terminal === 'foreground';
    if (typeof device === 'number') return inFront() ? device : null;
    return (this.opened ??= inFront() ? attempt(() => openSync(device, constants.O_RDWR | constants.O_NOCTTY)) : null);
  }
}
