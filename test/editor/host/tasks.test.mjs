import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { until } from '../../support/until.mjs';
import { sandbox, setSetting, vscode } from './host.mjs';

function findTask(name) {
  return until(async () => (await vscode.tasks.fetchTasks({ type: 'stallwatch' })).find((task) => task.name === name));
}

async function exitCodeOf(task) {
  const ended = new Promise((resolve) => vscode.tasks.onDidEndTaskProcess(resolve));
  await vscode.tasks.executeTask(task);
  return (await ended).exitCode;
}

describe('tasks', () => {
  it('are offered for the sound profiles, and end with the code of the harness', async () => {
    await setSetting('profiles', [
      { name: 'faulty', command: 'true', ttl: 'soon' },
      { name: 'sound', command: 'true && exit 3' },
    ]);
    assert.equal(await exitCodeOf(await findTask('sound')), 3);
    const names = (await vscode.tasks.fetchTasks({ type: 'stallwatch' })).map(({ name }) => name);
    assert.ok(!names.includes('faulty'));
  });

  it('are read from tasks.json, and end at their TTL', async () => {
    const task = { type: 'stallwatch', label: 'nightly', command: 'sleep', args: ['600'], ttl: '1s' };
    sandbox.write('project/.vscode/tasks.json', { version: '2.0.0', tasks: [task] });
    assert.equal(await exitCodeOf(await findTask('nightly')), 124);
    assert.equal((await sandbox.ended('nightly')).end.reason, 'ttl');
  });
});
