import type { FSWatcher } from 'chokidar';
import { basename, dirname, resolve } from 'node:path';
import { codeOf, messageOf } from '../../core/model/errors';
import { LOOP_FOLDER } from '../../loops/trace-names';
import type { Problems } from '../server/problems';

/** Says at once when a trace or events file may have changed. Every round looks at the files as well, so a missed change only comes later. */
export class FileWatcher {
  private key = '';
  private watcher: Promise<FSWatcher | null> = Promise.resolve(null);

  constructor(
    private readonly problems: Problems,
    private readonly onChange: () => void,
  ) {}

  /** Watches these folders, and in them only loop folders, their lines and `files`. */
  watch(folders: string[], files: string[]): void {
    const key = [...folders, ...files].join('\0');
    if (key === this.key) return;
    this.key = key;
    const named = new Set([...folders, ...files]);
    const isTrace = (path: string) => basename(dirname(path)) === LOOP_FOLDER && path.endsWith('.jsonl');
    const ignored = (path: string) => !named.has(resolve(path)) && basename(path) !== LOOP_FOLDER && !isTrace(path);
    this.watcher = this.watcher.then(async (last) => {
      await last?.close();
      if (folders.length === 0) return (this.problems.set('watcher', []), null);
      let failed = false;
      const { watch } = await import('chokidar');
      return watch([...new Set(folders)], { depth: 0, ignored, ignoreInitial: true })
        .on('all', this.onChange)
        .on('ready', () => {
          if (!failed) this.problems.set('watcher', []);
          this.onChange();
        })
        .on('error', (error) => {
          failed = true;
          const cause = ['ENOSPC', 'EMFILE'].includes(codeOf(error) ?? '')
            ? 'no inotify watches are left'
            : messageOf(error);
          this.problems.set('watcher', [`Files cannot be watched (${cause}), so they are read once a second.`]);
        });
    });
  }
}
