// A state folder that can be filled or made read-only. Mounting is safe only as root in namespaces of the tests' own.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';

export const CAN_MOUNT = process.env.ISOLATED === '1' && process.getuid() === 0;

/** Call it before `useSandbox`, so that the folder is unmounted before it is deleted. */
export function useSmallDisk() {
  let path = null;
  afterEach(() => path && execFileSync('umount', ['--lazy', path]) && (path = null));
  return {
    mount(box, size = '1m') {
      execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'tmpfs', (path = box.state)]);
      box.configure({});
    },
    fill: () =>
      assert.throws(() => {
        for (;;) fs.appendFileSync(`${path}/filler`, Buffer.alloc(2 ** 20));
      }, /ENOSPC/),
    makeRoom: () => fs.rmSync(`${path}/filler`, { force: true }),
    freeze: () => execFileSync('mount', ['-o', 'remount,ro', path]),
  };
}
