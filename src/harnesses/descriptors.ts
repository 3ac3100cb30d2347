import type { Descriptor } from './descriptor';
import * as list from './list';

export const DESCRIPTORS: Descriptor[] = Object.values(list);

export function findDescriptor(name: string): Descriptor | undefined {
  return DESCRIPTORS.find((descriptor) => descriptor.name === name);
}

/** The command that resumes a session, if its harness has one. */
export function resumeCommand(harness: string, session: string): string[] | null {
  const args = session ? findDescriptor(harness)?.resumeArguments : undefined;
  return args ? [harness, ...args.map((arg) => arg.replace('{session}', () => session))] : null;
}
