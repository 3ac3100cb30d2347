// Each listed harness's adapter.
import type { Adapter, Format } from './adapter';
import { DESCRIPTORS } from './descriptors';
import { ownEvents } from './own-events';

/** By the harness's name. */
export const ADAPTERS = new Map(
  DESCRIPTORS.filter(({ unreadable }) => !unreadable).map(({ name }) => {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- esbuild bundles every file that this could mean
    const { adapter } = require(`./${name}/adapter.ts`) as { adapter: Adapter };
    return [name, adapter];
  }),
);

/** In the order in which they are tried on a row. */
export const FORMATS: Format[] = [...[...ADAPTERS.values()].map(({ format }) => format), ownEvents];
