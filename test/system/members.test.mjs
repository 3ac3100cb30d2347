import assert from 'node:assert/strict';
import { findMembers } from '../../src/system/members.ts';
import { ProcessTable } from '../../src/system/process-table.ts';
import { reader } from '../../src/system/processes.ts';
import { useSandbox } from '../support/sandbox.mjs';

describe("a harness's variable", () => {
  const box = useSandbox();

  it('ties a tool to the process that has the pid, and not to one that had it before', async () => {
    const harness = reader.get(box.spawn(['sleep', '1000']).pid);
    box.spawn(box.fake(`mark('tool'); stay();`), { env: { CLAUDE_PID: harness.pid } });
    const tool = await box.marked('tool');
    const scope = {
      known: [],
      tags: [`CLAUDE_PID=${harness.pid}`],
      born: harness.born,
      multiplexer: '',
      isHost: () => null,
    };
    const membersOf = (top) => findMembers(ProcessTable.read(), { ...scope, top }).map(({ pid }) => pid);
    assert.deepEqual([membersOf(harness), membersOf({ ...harness, start: '1' })], [[harness.pid, tool], []]);
  });
});
