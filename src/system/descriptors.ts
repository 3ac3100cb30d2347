// The descriptors above 2 that our caller gave us, such as `3>out`.
import { fstatSync, lstatSync } from 'node:fs';
import { attempt, listFolder, readText } from './files';
import { HAS_PROC, reader } from './processes';

const FILE_TYPE = 0o170000;
const READ_OR_WRITE = 0o600;
const CLOSE_ON_EXEC = 0o2000000;

/** Call it before opening any. Node's own are event descriptors, which have no type, and pipes to itself. */
export function inheritedDescriptors(): number[] {
  const open = listOpen('/dev/fd').flatMap(
    (fd) => attempt(() => ({ fd, stats: fstatSync(fd), end: lstatSync(`/dev/fd/${fd}`).mode & READ_OR_WRITE })) ?? [],
  );
  // make gives its jobs both ends of a pipe, and keeps them too.
  const parents = HAS_PROC ? reader.openFiles(process.ppid) : [];
  const isNodes = ({ stats, end }: (typeof open)[number]) =>
    stats.isFIFO()
      ? !parents.includes(`pipe:[${stats.ino}]`) &&
        open.some((other) => other.stats.ino === stats.ino && (other.end ^ end) === READ_OR_WRITE)
      : (stats.mode & FILE_TYPE) === 0;
  return open.filter((each) => !isNodes(each)).map(({ fd }) => fd);
}

/** Those that any child would get. On Linux, Node keeps only the first sixteen or so from its children. */
export function leakingDescriptors(): number[] {
  const flagsOf = (fd: number) => /^flags:\s+(\d+)/m.exec(readText(`/proc/self/fdinfo/${fd}`) ?? '')?.[1];
  return listOpen('/proc/self/fd').filter((fd) => {
    const flags = flagsOf(fd);
    return flags !== undefined && !(parseInt(flags, 8) & CLOSE_ON_EXEC);
  });
}

function listOpen(folder: string): number[] {
  return listFolder(folder)
    .map(Number)
    .filter((fd) => fd > 2);
}
