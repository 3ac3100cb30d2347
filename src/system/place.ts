import { execFileSync } from 'node:child_process';
import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Place } from '../core/model/record';
import { attempt, readText } from './files';

let known: Place | undefined;

/** The host, boot and pid namespace of this process. */
export function here(): Place {
  return (known ??= {
    host: `${hostname()} ${readText('/etc/machine-id')?.slice(0, 8) ?? ''}`.trim(),
    boot: readBoot(),
    pidSpace: attempt(() => readlinkSync('/proc/self/ns/pid')) ?? '',
  });
}

function readBoot(): string {
  if (process.platform === 'linux') return readText('/proc/sys/kernel/random/boot_id')?.trim() ?? hostname();
  // Windows gives no boot id and needs none: its processes' start times are dates.
  if (process.platform !== 'darwin') return hostname();
  return execFileSync('/usr/sbin/sysctl', ['-n', 'kern.bootsessionuuid'], { encoding: 'utf8' }).trim();
}

/** A state folder can be shared between machines and containers, whose runs are not ours to sweep or signal. */
export function locate(place: Place): 'here' | 'earlier-boot' | 'elsewhere' {
  const { host, boot, pidSpace } = here();
  if (place.boot === boot) return place.pidSpace === pidSpace ? 'here' : 'elsewhere';
  return place.host === host ? 'earlier-boot' : 'elsewhere';
}

/** A short name for a place, for file names. */
export function placeName({ boot, pidSpace } = here()): string {
  return `${boot.replace(/\W/g, '').slice(0, 8)}${pidSpace.replace(/\D/g, '').slice(-6)}`;
}
