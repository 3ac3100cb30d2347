// Starting an ended run again, from the beginning or from where its session stopped.
import { UserError } from '../../core/model/errors';
import type { Run } from '../../core/model/run';
import { configuredProfiles, findProfile } from './configured-profiles';
import { demandTrust, type Launcher } from './launcher';
import { pickTtl } from './start-harness';
import { TypedCommands } from './typed-commands';

export async function runAgain(launcher: Launcher, run: Run): Promise<void> {
  demandTrust();
  const key = run.profile;
  if (key === null) throw new UserError(`${run.name} was not started from the editor, so its command was not kept.`);
  const profile = TypedCommands.isKey(key) ? await launcher.typed.recall(key) : findProfile(key, run.cwd).read();
  const asBefore = { background: run.detached, ttl: `${run.limits.ttl ?? 0}ms` };
  await launcher.start({ ...asBefore, ...profile }, run.cwd, key);
}

export async function resumeSession(launcher: Launcher, run: Run): Promise<void> {
  demandTrust();
  const [command, ...args] = run.resume ?? [];
  if (!command) throw new UserError(`${run.name} has no session to resume.`);
  // The profile's variables may say where the harness keeps its sessions, and which provider it uses.
  const known = configuredProfiles().some(({ name }) => name === run.profile);
  const env = known && run.profile ? findProfile(run.profile, run.cwd).read().env : undefined;
  const profile = { name: run.name, command, args, env };
  const ttl = await pickTtl(profile);
  if (ttl) await launcher.start({ ...profile, ttl }, run.cwd, null);
}
