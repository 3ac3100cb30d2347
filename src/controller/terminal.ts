// The terminal that a harness draws on. A TUI that is stopped may have no time to put it back as it was.
import { closeSync, constants, openSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { Identity } from '../core/model/identity';
import { elapsed } from '../system/clock';
import { attempt, statOf } from '../system/files';
import { findProcess, reader, self } from '../system/processes';
import { runBriefly, say, write } from './say';

const REPORTS_OFF = '\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l';

/**
 * Leaves the alternate screen, and ends mouse, focus and paste reports, key protocols, a hidden cursor and colours.
 * Leaving restores a saved cursor, so that screen is entered first, which saves it only if it is not there already.
 */
const RESET = `\x1b[?1049h\x1b[?1049l${REPORTS_OFF}\x1b[?2004l\x1b[<u\x1b[>4m\x1b[?25h\x1b[0m`;

const IF_RAW = 'case $(stty -a <&1) in *-icanon*) printf %s "$0" ;; *) false ;; esac';
/** Reads until nothing has come for a tenth of a second. Node has no `tcflush`. */
const DROP_INPUT = 'exec </dev/tty; was=$(stty -g); stty -icanon -echo min 0 time 1; cat >/dev/null; stty "$was"';

export class Terminal {
  private closedAt: number | undefined;
  private reached = false;
  private released = false;
  private hadTui: boolean | undefined;

  /** `user` has the keyboard whenever the harness has. */
  private constructor(
    private readonly user: Identity,
    private readonly fd: number,
    private readonly whose: 'ours' | 'theirs' | 'borrowed',
  ) {}

  /** The one that a harness inherits from us. With its output in a pipe, the screen may be a pager's. */
  static own(): Terminal | null {
    const piped = statOf('/dev/fd/1')?.isFIFO();
    const fd = [1, ...(piped ? [] : [2])].find((each) => isatty(each));
    return fd === undefined ? null : new Terminal(self(), fd, 'ours');
  }

  /** That of a harness which was started by hand. It is held open, since a later terminal is given the same name. */
  static of(top: Identity | null): Terminal | null {
    const info = attempt(() => findProcess(top));
    const device = info && reader.stream(info.pid, 1);
    if (!device || !/^\/dev\/(pts\/|tty)\w+$/.test(device)) return null;
    const fd = attempt(() => openSync(device, constants.O_RDWR | constants.O_NOCTTY));
    // What a script has put in the background stays in its group, while something else may have the screen.
    const isBeside = info.group !== info.pid && reader.stream(info.pid, 0) === '/dev/null';
    return fd === null ? null : new Terminal(info, fd, isBeside ? 'borrowed' : 'theirs');
  }

  /** Whoever reads another's terminal may be waiting for its last user to go. */
  release(): void {
    if (this.whose !== 'ours' && !this.released) closeSync(this.fd);
    this.released = true;
  }

  look(): void {
    if (!this.released && !isatty(this.fd)) this.closedAt ??= elapsed();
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
    if (after) setImmediate(() => this.released || hush());
    else hush();
  }

  /** Node itself restores the line settings as it exits, and so does an interactive shell after a job is killed. */
  reset(why?: string): void {
    const fd = this.reach();
    if (fd === null) return;
    write(fd, RESET);
    if (this.whose === 'ours') {
      // The shell would take for its own what was typed or reported to the TUI.
      if (this.hadTui) runBriefly(DROP_INPUT, '', fd, 1000);
    } else if (why) {
      write(fd, '\r\n');
      say(why, fd);
    }
  }

  /** Another's terminal stays in reach once the harness has been seen in its foreground, for after that has gone. */
  private reach(): number | null {
    if (this.released || this.whose === 'borrowed') return null;
    const inFront = process.platform === 'win32' || attempt(() => findProcess(this.user))?.terminal === 'foreground';
    this.reached = inFront || (this.reached && this.whose === 'theirs');
    return this.reached ? this.fd : null;
  }
}
