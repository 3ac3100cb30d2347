import { appendFileSync } from 'node:fs';
import { codeOf, messageOf, UserError } from '../../core/model/errors';
import { capLog } from '../../store/log';
import { HOME, PATHS } from '../../store/paths';
import { attempt } from '../../system/files';

const LARGEST_LOG = 2 ** 20;
const DISK_FAULTS = new Set(['ENOSPC', 'EDQUOT', 'EROFS', 'EACCES', 'EPERM', 'EFBIG']);

/** The faults that stand, each with one message for the user. A fault in one run's work holds up no other's. */
export class Problems {
  private readonly standing = new Map<string, string[]>();

  list(): string[] {
    return [...new Set([...this.standing.values()].flat())];
  }

  has(key: string): boolean {
    return this.standing.has(key);
  }

  set(key: string, messages: string[]): void {
    if (messages.length === 0) return void this.standing.delete(key);
    const known = this.list();
    for (const message of messages) if (!known.includes(message)) log(message);
    this.standing.set(key, messages);
  }

  /** Runs some work. Its failure stands as a problem until the same work succeeds. */
  guard<T>(key: string, work: () => T): T | undefined {
    try {
      const result = work();
      this.standing.delete(key);
      return result;
    } catch (error) {
      const fresh = !this.standing.has(key);
      this.set(key, [describeFault(error)]);
      if (fresh && error instanceof Error && !(error instanceof UserError)) log(error.stack ?? '');
      return undefined;
    }
  }
}

function describeFault(error: unknown): string {
  const code = codeOf(error) ?? '';
  if (DISK_FAULTS.has(code))
    return `${HOME} cannot be written (${code}). Deadlines hold, but history is not being saved.`;
  return error instanceof UserError ? error.message : `The monitor met a fault: ${messageOf(error)}. See ${PATHS.log}.`;
}

export function log(message: string): void {
  attempt(() => {
    appendFileSync(PATHS.log, `${new Date().toISOString()} ${message}\n`, { mode: 0o600 });
    capLog(PATHS.log, `${PATHS.log}.1`, LARGEST_LOG);
  });
}
