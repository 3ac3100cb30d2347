// A process that is taken for Claude Code, whose registry and transcript the test writes.
import fs from 'node:fs';
import { reader } from '../../src/system/processes.ts';

export function fakeClaude(box, { script = 'stay();', args = [] } = {}) {
  const child = box.spawn([...box.fake(script, 'claude'), ...args]);
  return { child, ...recordsOf(box, child.pid) };
}

export function recordsOf(box, pid) {
  const { start } = reader.get(pid);
  let session = 'first';
  const stem = () => `../home/.claude/projects/${box.project.replace(/[^a-zA-Z0-9]/g, '-')}/${session}`;
  return {
    pid,
    register(status, more) {
      session = more?.sessionId ?? session;
      const registry = {
        pid,
        sessionId: session,
        cwd: box.project,
        procStart: start,
        status,
        statusUpdatedAt: Date.now(),
        ...more,
      };
      box.write(`../home/.claude/sessions/${pid}.json`, JSON.stringify(registry));
    },
    write: (...rows) => box.append(`${stem()}.jsonl`, ...rows),
    writeRaw: (bytes) => fs.appendFileSync(box.path(`${stem()}.jsonl`), bytes),
    writeSubagent: (id, ...rows) => box.append(`${stem()}/subagents/agent-${id}.jsonl`, ...rows),
    is: (wanted) => box.live((run) => run.pid === pid && wanted(run)),
  };
}
