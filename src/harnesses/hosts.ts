// One harness's host, whose code runs only once it is asked for.
import { findDescriptor } from './descriptors';
import type { Host } from './host';

export function loadHost(harness: string): Host {
  if (!findDescriptor(harness)?.host) throw new Error(`no shared server is known for ${harness}`);
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- esbuild bundles every file that this could mean
  return (require(`./${harness}/host.ts`) as { host: Host }).host;
}
