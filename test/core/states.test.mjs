import assert from 'node:assert/strict';
import { aProcess, HARNESS, observe, PROMPT, START, THE_TOP } from '../support/observed.mjs';

const harness = (fields) => ({ machine: { harnesses: [{ ...HARNESS, ...fields }] } });
const running = (...processes) => ({ processes: [THE_TOP, ...processes] });
const tool = (pid, born, fields) => aProcess(pid, { sid: pid, leader: true, born, ...fields });
const stateOf = (...steps) => observe(steps).run.state;

describe('the state', () => {
  const ENDS = { after: '1s', events: [{ type: 'turn-end' }] };
  const serves = (end) => [
    { after: '1s', events: [...PROMPT, { type: 'tool-start', id: 'a', name: 'Bash' }] },
    { after: '1s', events: [{ type: 'tool-end', id: 'a', ...end }], machine: running(tool(7, 1100)) },
  ];

  it('is background while the harness says so, a subagent works or a command that it tracks runs on', () => {
    const says = (background) => ({
      happened: (at) => [
        {
          type: 'status',
          scope: '',
          slot: 0,
          fresh: true,
          startedAt: START,
          event: { type: 'turn-end', background, at },
        },
      ],
    });
    assert.equal(stateOf({ events: PROMPT }, ENDS, says(true)), 'background');
    assert.equal(stateOf({ events: PROMPT }, ENDS, says(true), says(false)), 'idle');
    assert.equal(
      stateOf({ events: PROMPT }, { slot: 1, events: [{ type: 'subagent', name: 'a' }, ...PROMPT] }, ENDS),
      'background',
    );
    assert.equal(stateOf(...serves({ runsOn: true }), ENDS), 'background');
    assert.equal(stateOf(...serves({ runsOn: true }), ENDS, { machine: running() }), 'idle');
    assert.equal(stateOf(...serves({}), ENDS), 'idle');
  });

  it('may need you beside a dev server, unless the call has a process or would never have one', () => {
    const calling = (name, ...processes) =>
      stateOf(
        harness({ asksUnseen: true }),
        ...serves({}),
        { after: '1s', events: [{ type: 'tool-start', id: 'b', name }] },
        { after: '5s', machine: running(tool(7, 1100), ...processes) },
      );
    assert.equal(calling('Bash'), 'needs-you');
    assert.equal(calling('Bash', aProcess(8, { ppid: 7, sid: 7, born: 4000 })), 'needs-you');
    assert.equal(calling('Bash', tool(8, 3100)), 'tool');
    for (const name of ['webfetch', 'github_search_issues', 'write_stdin']) assert.equal(calling(name), 'tool');
  });

  it('does not need you for a first call whose row was written well after its process began', () => {
    const calling = (born) =>
      stateOf(
        harness({ asksUnseen: true }),
        { after: '30s', events: [...PROMPT, { type: 'tool-start', id: 'a', name: 'Bash' }] },
        { machine: running(tool(7, born)) },
        { after: '5s' },
      );
    assert.deepEqual([calling(28_000), calling(1000)], ['tool', 'needs-you']);
  });

  it('does not need you for a call behind a slow one, or for a script that may await one', () => {
    const calling = (...calls) => {
      const starts = calls.map(([name, input], id) => ({ type: 'tool-start', id: `${id}`, name, input }));
      return stateOf(harness({ asksUnseen: true }), { after: '1s', events: [...PROMPT, ...starts] }, { after: '5s' });
    };
    const status = 'await tools.exec_command({cmd: "git status"});';
    assert.equal(calling(['mcp__docs__search'], ['exec_command']), 'tool');
    assert.equal(calling(['exec_command'], ['mcp__docs__search']), 'needs-you');
    assert.equal(calling(['exec', `${status} await tools.mcp__docs__search({})`]), 'tool');
    assert.equal(calling(['exec', status]), 'needs-you');
  });

  it('seems idle before a first prompt, and not once an unread harness has run a tool', () => {
    const startsUp = [harness({ known: false }), { machine: running(tool(7, 0)) }, { machine: running() }];
    assert.equal(stateOf(...startsUp.map(unread)), 'idle');
    assert.equal(observe([harness({ known: false }), { after: '1h' }].map(unread)).run.waitingOn.what, 'seems idle');
    assert.equal(
      stateOf(
        ...[harness({ known: false }), { after: '1m', machine: running(tool(7, 0)) }, { machine: running() }].map(
          unread,
        ),
      ),
      'running',
    );
  });

  it('alerts on a headless harness that never begins, and not on one that works unread', () => {
    const after = (cpuMs) => [
      harness({ known: false, headless: true }),
      { after: '10m', machine: { processes: [{ ...THE_TOP, cpuMs }] } },
    ];
    assert.match(observe(after(0).map(unread)).run.alerts[0].message, /begun no session/);
    assert.deepEqual(observe(after(500).map(unread)).run.alerts, []);
  });
});

function unread(step) {
  return { ...step, machine: { ...step.machine, transcribed: false } };
}
