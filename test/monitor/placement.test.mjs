// Which run a session in a shared server belongs to, as lists of looks at the servers.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { launchTag } from '../../src/core/model/hosted.ts';
import { findDescriptor } from '../../src/harnesses/descriptors.ts';
import { Placement } from '../../src/monitor/discovery/placement.ts';
import { forAll } from '../support/property.mjs';

const harness = findDescriptor('codex');
const SECOND = 1000;
const session = (id, beganAt, more) => ({ id, cwd: '/p', beganAt: beganAt * SECOND, working: true, ...more });
const client = (run, startedAt, more) => ({
  pid: run.charCodeAt(0),
  harness,
  run,
  cwd: '/p',
  args: [],
  startedAt: startedAt * SECOND,
  ...more,
});
const run = (id, more) => ({
  id,
  held: false,
  attended: true,
  busy: false,
  leaky: false,
  recorded: [],
  past: [],
  own: [],
  cwd: '/p',
  marks: () => [],
  ...more,
});

/** Each run's sessions, with `?` on a doubtful one, then those with no run, then the runs that are not shown. */
function look(placement, now, sessions, clients, runs) {
  const { byRun, unplaced, shadowed } = placement.place([{ harness, sessions }], clients, runs, now * SECOND);
  return [
    ...[...byRun].map(
      ([id, all]) => `${id}: ${all.map(({ session, sure }) => session.id + (sure ? '' : '?')).join(' ')}`,
    ),
    ...unplaced.map(({ placed }) => `new: ${placed.session.id}`),
    ...[...shadowed].map((id) => `hidden: ${id}`),
  ].sort();
}

describe('placing hosted sessions', () => {
  const [A, B] = [client('A', 0), client('B', 60)];

  it('gives each of two terminals in a folder its own, and makes no run of an idle one that nobody holds', () => {
    const sessions = [session('a', 1), session('b', 61), session('old', -500, { working: false })];
    assert.deepEqual(look(new Placement(Infinity), 100, sessions, [A, B], [run('A'), run('B')]), ['A: a', 'B: b']);
  });

  it("takes a second session for a terminal's only if no other terminal can have come and gone unseen", () => {
    const since = (watched) =>
      look(new Placement(watched * SECOND), 100, [session('a', 1), session('x', 50)], [A], [run('A')]);
    assert.deepEqual([since(10), since(90)], [['A: a x'], ['A: a', 'new: x']]);
  });

  it('lists sessions that cannot be told apart in place of their clients, until the server has named those', () => {
    const placement = new Placement(0);
    const clients = [A, client('B', 0)];
    const sessions = [session('a', 1), session('b', 1)];
    assert.deepEqual(look(placement, 2, sessions, clients, [run('A'), run('B')]), ['new: a', 'new: b']);
    for (const id of 'ab') placement.assign(`codex ${id}`, `for-${id}`);
    const runs = (more) => [
      run('A', more),
      run('B'),
      run('for-a', { attended: false }),
      run('for-b', { attended: false }),
    ];
    assert.deepEqual(look(placement, 3, sessions, clients, runs()), ['for-a: a', 'for-b: b', 'hidden: A', 'hidden: B']);
    assert.deepEqual(look(placement, 4, sessions, clients, runs({ held: true })).slice(0, 1), ['A: a? b?']);
    placement.verify('codex a', [clients[1].pid]);
    placement.verify('codex b', [A.pid]);
    assert.deepEqual(look(placement, 5, sessions, clients, runs({ held: true })), ['A: b', 'for-a: a', 'hidden: B']);
  });

  it("keeps a session whose terminal has closed, through a goal's pauses, and lets it go when it rests", () => {
    const placement = new Placement(0);
    const gone = { ...A };
    look(placement, 2, [session('a', 1)], [gone], [run('A')]);
    gone.endedAt = 3 * SECOND;
    look(placement, 3, [session('a', 1)], [gone], [run('A', { attended: false })]);
    const at = (now, working) =>
      look(placement, now, [session('a', 1, { working })], [gone], [run('A', { attended: false })]);
    assert.deepEqual([at(10, true), at(11, false), at(12, true), at(20, false)], [['A: a'], ['A: a'], ['A: a'], []]);
  });

  it('lets go of a session that a terminal has left, so that whoever resumes it has a run of their own', () => {
    const placement = new Placement(0);
    const read = run('A', { past: ['codex old', 'codex new'] });
    const sessions = (working) => [session('old', 1, { working }), session('new', 30)];
    assert.deepEqual(look(placement, 40, sessions(true), [A], [read]), ['A: old new']);
    assert.deepEqual(look(placement, 50, sessions(false), [A], [read]), ['A: new']);
    const resumer = client('B', 60, { args: ['resume', 'old'] });
    assert.deepEqual(look(placement, 70, sessions(true), [A, resumer], [read, run('B')]), ['A: new', 'B: old']);
  });

  it('gives a terminal that may have begun no session only what its marks prove, or a limit asks for', () => {
    const opencode = findDescriptor('opencode');
    const tie = (clients, runs) => {
      const server = { harness: opencode, sessions: [session('a', 30, { marks: ['S=a'] })] };
      const { byRun } = new Placement(0).place(
        [server],
        clients.map((each) => ({ ...each, harness: opencode })),
        runs,
        40_000,
      );
      return [...byRun].flatMap(([id, [{ sure }]]) => (sure ? id : []));
    };
    const both = [A, client('B', 0)];
    assert.deepEqual(
      [
        tie([A], [run('A')]),
        tie([A], [run('A', { held: true })]),
        tie(both, [run('A', { held: true }), run('B', { held: true, marks: () => ['S=a'] })]),
      ],
      [[], ['A'], ['B']],
    );
  });

  it('keeps what the record names after a restart, whoever else is in the folder', () => {
    const runs = [run('A', { attended: false, recorded: ['codex a'] }), run('B')];
    assert.deepEqual(look(new Placement(Infinity), 100, [session('a', 1)], [client('B', 0)], runs), [
      'A: a',
      'hidden: B',
    ]);
  });

  it("believes a launcher's tag only where the user's own work cannot have inherited it", () => {
    const launched = (leaky) =>
      look(
        new Placement(0),
        2,
        [session('a', 1, { launchedBy: [launchTag('A')] })],
        [],
        [run('A', { held: true, leaky })],
      );
    assert.deepEqual([launched(false), launched(true)], [['A: a'], ['A: a?', 'new: a']]);
  });

  it('makes no run of a session in the moment after its stop, while its files lag', () => {
    const placement = new Placement(0);
    look(placement, 2, [session('a', 1)], [], [run('A', { recorded: ['codex a'] })]);
    assert.deepEqual(
      [3, 9].map((now) => look(placement, now, [session('a', 1)], [], [])),
      [[], ['new: a']],
    );
  });

  it("never gives a terminal's run another terminal's session for sure, if it has seen them all", () => {
    // This harness's server cannot be asked, so nothing would mend a wrong tie.
    const harness = findDescriptor('opencode');
    const terminal = fc.record({
      start: fc.nat(40),
      delays: fc.array(fc.integer({ min: 1, max: 40 }), { maxLength: 2 }),
    });
    forAll(fc.array(terminal, { maxLength: 4 }), (terminals) => {
      const clients = terminals.map(({ start }, index) => client('ABCD'[index], start, { harness }));
      const sessions = terminals.flatMap(({ start, delays }, index) =>
        [1, ...delays.map((delay) => 1 + delay)].map((delay, turn) =>
          session(`${'ABCD'[index]}${turn}`, start + delay),
        ),
      );
      const runs = clients.map((each) => run(each.run, { held: true }));
      const { byRun } = new Placement(-1).place([{ harness, sessions }], clients, runs, 100 * SECOND);
      for (const [id, placed] of byRun)
        for (const { session, sure } of placed) assert.ok(!sure || session.id[0] === id, session.id);
    });
  });
});
