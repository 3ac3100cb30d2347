import which from 'which';
import type { Descriptor } from '../../harnesses/descriptor';
import { DESCRIPTORS } from '../../harnesses/descriptors';

/** Those whose sessions can be read come first. */
export async function harnessesOnPath(): Promise<Descriptor[]> {
  const paths = await Promise.all(DESCRIPTORS.map(({ name }) => which(name, { nothrow: true })));
  const found = DESCRIPTORS.filter((_, index) => paths[index]);
  return found.sort((a, b) => Number(a.unreadable ?? false) - Number(b.unreadable ?? false));
}
