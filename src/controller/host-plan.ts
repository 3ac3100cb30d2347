// How a launch bears on harnesses' shared servers.
import { launchTag } from '../core/model/hosted';
import type { RunRecord } from '../core/model/record';
import { type Descriptor, fitsRule } from '../harnesses/descriptor';
import { DESCRIPTORS } from '../harnesses/descriptors';
import { roleOf } from '../harnesses/recognise';
import type { Environment } from '../system/process-reader';

export interface HostPlan {
  handsOver: RunRecord['handsOver'];
  /** Its model requests are sure to be a shared server's. */
  hosted: boolean;
  /** What keeps its work out of a shared server, or tells which is its work there. */
  env: Environment;
}

export function planForHosts(id: string, harness: Descriptor | undefined, args: string[]): HostPlan {
  const tagsFor = (all: Descriptor[]): Environment =>
    Object.fromEntries(all.flatMap(({ host }) => (host?.tagVariable ? [[host.tagVariable, launchTag(id)]] : [])));
  // A script may hand a task to any harness's server.
  if (!harness) return { handsOver: null, hosted: false, env: tagsFor(DESCRIPTORS) };
  const role = roleOf(harness, args);
  if (role === 'launcher') return { handsOver: role, hosted: true, env: tagsFor([harness]) };
  if (role !== 'client' && role !== 'maybeClient') return { handsOver: null, hosted: false, env: {} };
  const alone = Object.entries((role === 'maybeClient' && harness.host?.privateEnv) || {});
  return {
    handsOver: fitsRule(harness.headless, args) ? 'headless' : 'interactive',
    hosted: role === 'client',
    env: Object.fromEntries(alone.filter(([name]) => !(name in process.env))),
  };
}
