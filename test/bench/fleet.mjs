// Processes that the monitor takes for Claude Code at work, at the cost of a `sleep` each.
import fs from 'node:fs';
import { reader } from '../../src/system/processes.ts';
import { claude } from '../support/rows.mjs';
import { step } from './transcripts.mjs';

export function startAgent(box, number) {
  const program = box.path('../claude');
  if (!fs.existsSync(program)) fs.copyFileSync('/bin/sleep', program);
  const cwd = box.path(`p${number}`);
  fs.mkdirSync(cwd, { recursive: true });
  const child = box.spawn([program, '100000'], { cwd, stdio: 'ignore' });
  const sessionId = `session-${child.pid}`;
  const transcript = box.append(
    `../home/.claude/projects/${cwd.replace(/[^a-zA-Z0-9]/g, '-')}/${sessionId}.jsonl`,
    claude.prompt('go'),
  );
  const registry = { sessionId, cwd, procStart: reader.get(child.pid).start, status: 'busy' };
  box.write(`../home/.claude/sessions/${child.pid}.json`, JSON.stringify(registry));
  return { child, work: () => fs.appendFileSync(transcript, step(sessionId, Date.now())) };
}

/** Each agent makes a model call and a tool call every 2 s, the median in public transcripts. */
export function keepBusy(agents) {
  let turn = 0;
  const timer = setInterval(() => {
    for (let index = turn++ % 20; index < agents.length; index += 20) agents[index].work();
  }, 100);
  return () => clearInterval(timer);
}
