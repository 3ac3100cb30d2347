import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { newRecord } from '../../../src/core/model/record.ts';
import { newAccount } from '../../../src/core/model/account.ts';
import { iso } from '../../../src/core/model/run.ts';
import { viewRun } from '../../../src/core/present/view.ts';
import { rowsOf } from '../../../src/editor/views/rows.ts';
import { statusOf } from '../../../src/editor/views/status.ts';

const NOW = new Date(2027, 0, 15, 12).getTime();
const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;

function run(name, fields) {
  const record = newRecord({
    id: name,
    name,
    harness: 'other',
    cwd: '/here',
    startedAt: NOW - MINUTE,
    top: { pid: 7, start: '' },
  });
  return { ...viewRun(record, newAccount(), { processes: [] }, { wall: NOW, elapsed: 0 }), ...fields };
}

const alert = (kind, age = MINUTE) => ({ alerts: [{ kind, message: 'evidence', since: iso(NOW - age), until: null }] });
const due = (minutes) => ({ deadline: iso(NOW + minutes * MINUTE) });
const ended = (ago) => ({
  state: 'ended',
  end: { at: iso(NOW - ago), reason: 'exited', exitCode: 0, survivors: 0, unstopped: [] },
});
const AWAY = { cwd: '/away' };

function scene(runs, fields) {
  const window = { isHere: ({ cwd }) => cwd === '/here', hasTerminal: () => false, isSnoozed: () => false };
  return { link: { state: 'connected' }, runs, problems: [], now: NOW, ...window, ...fields };
}

describe('the status bar', () => {
  const twenty = Array.from({ length: 20 }, (_, index) => run(`r${index}`, { state: index < 3 ? 'idle' : 'model' }));
  const snoozed = { isSnoozed: () => true };
  const cases = {
    'is only an icon with no runs': [scene([]), '$(pulse)', null],
    'counts twenty calm runs': [scene(twenty), '$(pulse) 17 working, 3 idle', null],
    'never counts an unreadable run as working': [
      scene([run('a'), run('b', { unreadable: true })]),
      '$(pulse) 1 working, 1 unreadable',
      null,
    ],
    'counts down the nearest deadline': [scene([run('a', due(9)), run('b', due(5))]), '$(watch) b 5:00 · +1', null],
    'puts the most urgent alert first': [
      scene([run('a', alert('not-converging')), run('b', alert('looping')), run('c', due(1))]),
      '$(warning) b: looping · +1',
      'warning',
    ],
    "prefers this workspace's concern": [
      scene([run('a', { ...alert('looping'), ...AWAY }), run('b', { state: 'needs-you' })]),
      '$(bell-dot) b: needs you · +1',
      'warning',
    ],
    'shows an alert elsewhere before a deadline here': [
      scene([run('a', due(1)), run('b', { ...alert('looping'), ...AWAY })]),
      '$(warning) b: looping',
      'warning',
    ],
    'gives leftovers a moment to exit': [
      scene([run('a', { ...ended(0), ...alert('leftovers', 500) })]),
      '$(pulse) a: exited with code 0',
      null,
    ],
    'is calm about a snoozed run': [scene([run('a', alert('looping'))], snoozed), '$(pulse) a: running', null],
    'still warns of the deadline of a snoozed run': [
      scene([run('a', { ...alert('deadline-near'), ...due(1) })], snoozed),
      '$(watch) a: deadline near · 1:00',
      'warning',
    ],
    'does not pass old runs off as present when the monitor is lost': [
      scene([run('a', due(1))], { link: { state: 'failed', reason: 'disk full' } }),
      '$(debug-disconnect) Stallwatch: no monitor',
      'error',
    ],
  };
  for (const [title, [given, text, background]] of Object.entries(cases)) {
    it(title, () => {
      const status = statusOf(given);
      assert.deepEqual([status.text, status.background], [text, background]);
    });
  }

  it('has a tooltip that does not change as time passes', () => {
    const runs = [run('a', { ...due(9), state: 'tool', waitingOn: { what: 'tool Bash', since: iso(NOW) } })];
    assert.equal(statusOf(scene(runs)).tooltip, statusOf(scene(runs, { now: NOW + 5000 })).tooltip);
  });
});

describe('the tree', () => {
  const outline = (rows) => rows.map(({ label, children }) => (children ? { [label]: outline(children()) } : label));

  it('lists runs here, runs elsewhere and the history by day, and no run twice', () => {
    const untidy = run('untidy', ended(0));
    const live = [run('far', AWAY), run('near'), run('loop', { joinedTo: 'near' }), untidy];
    const history = { runs: [untidy, run('x', ended(0)), run('y', ended(DAY)), run('z', ended(2 * DAY))], more: true };
    assert.deepEqual(outline(rowsOf(scene(live), history, '')), [
      { near: ['loop'] },
      'untidy',
      { Elsewhere: ['far'] },
      { Today: ['x'] },
      { Yesterday: ['y'] },
      { 'Wed Jan 13 2027': ['z'] },
      'Show More',
    ]);
  });

  it('filters live runs, whatever the letter case', () => {
    const rows = rowsOf(scene([run('Alpha'), run('beta')]), { runs: [], more: false }, 'aLP');
    assert.deepEqual(outline(rows), ['Alpha']);
  });
});
