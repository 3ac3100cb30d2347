import assert from 'node:assert/strict';
import fc from 'fast-check';
import { describeIntervention } from '../../src/core/present/fact-words.ts';
import { describeState } from '../../src/core/present/wording.ts';
import { aProcess, HARNESS, observe, PROMPT, repeat, START, THE_TOP, usage } from '../support/observed.mjs';
import { forAll } from '../support/property.mjs';

const CALL = { type: 'tool-start', id: 'a', name: 'Bash' };
const RESULT = { type: 'tool-end', id: 'a' };
const tool = (pid, born, fields) => aProcess(pid, { sid: pid, leader: true, born, ...fields });
const looked = (at, ...relayed) => [{ type: 'traffic', reading: { at, own: [], shared: [], relayed }, failure: null }];
const stops = ({ orders }) =>
  orders.filter(({ kind }) => kind === 'stop').map(({ reason, at }) => `${reason} at ${at / 1000}s`);
const told = ({ changes }) => changes.map(({ kind, alert }) => (alert ? `${kind} ${alert.kind}` : kind));
const status = (event) => (at) => [
  { type: 'status', scope: '', slot: 0, event: { ...event, at }, fresh: true, startedAt: 0 },
];

describe('judging limits', () => {
  const idle = { limits: { idleTimeout: '1m' } };

  it('orders a stop for idleness only after a look at the open request', () => {
    const steps = [
      { events: PROMPT },
      { after: '59s', happened: looked },
      { after: '2s' },
      { after: '1s', happened: looked },
    ];
    assert.deepEqual(stops(observe(steps, idle)), ['idle at 62s']);
  });

  it("defers it for a tool's process, and writes that into the timeline as a fact", () => {
    const { spans, ...result } = observe(
      [
        { events: [...PROMPT, CALL] },
        { after: '1s', machine: { processes: [THE_TOP, tool(200, 500, { name: 'make' })] } },
        ...repeat(3, { after: '1m' }),
        { after: '1s', machine: { processes: [THE_TOP] } },
      ],
      idle,
    );
    assert.deepEqual(stops(result), ['idle at 182s']);
    const { fact, start, end } = spans.find(({ kind }) => kind === 'deferral');
    assert.deepEqual(
      [describeIntervention(fact), end - start],
      ['--idle-timeout deferred by a running process (make)', 121_000],
    );
  });

  it('orders nothing for a run that is only watched, is behind, cannot be read or is already stopping', () => {
    const late = { after: '1h', happened: looked };
    const fault = { is: 'same-folder', harness: 'agent' };
    for (const hindrance of [
      { record: { phase: 'watched' } },
      { behind: true },
      { machine: { faults: [fault] } },
      { record: { stopping: {} } },
    ]) {
      assert.deepEqual(
        stops(observe([{ events: PROMPT }, { ...late, ...hindrance }], idle)),
        [],
        JSON.stringify(hindrance),
      );
    }
    assert.deepEqual(stops(observe([{ events: PROMPT }, late], idle)), ['idle at 3600s']);
  });

  it('says at once which limits it cannot measure, and never calls such a run idle', () => {
    const { run } = observe([{ machine: { harnesses: [{ ...HARNESS, known: false }] } }], { limits: { maxTokens: 5 } });
    assert.deepEqual([run.state, /^--max-tokens cannot be measured/.test(run.notes[1])], ['running', true]);
  });

  it('obeys a limit that is set on the way, and counts inner runs toward tokens', () => {
    const steps = [
      { events: [usage(60)] },
      { after: '1s', record: { limits: { maxTokens: 100 } } },
      { after: '1s', machine: { spentInside: 40 } },
    ];
    assert.deepEqual(stops(observe(steps)), ['tokens at 2s']);
  });

  it('counts no time asleep, waiting for the user or from a changed clock', () => {
    const hour = 3_600_000;
    const gaps = [
      [{ after: '1h', happened: (at) => [{ type: 'sleep', from: at - hour, to: at }] }],
      [
        { happened: status({ type: 'needs-you', reason: '' }) },
        { after: '1h' },
        { happened: status({ type: 'progress' }) },
      ],
      [{ clock: hour }],
      [{ clock: -hour }],
    ];
    for (const gap of gaps) {
      const turn = (more) =>
        stops(
          observe([{ events: PROMPT }, { after: '30s' }, ...gap, { after: more }], {
            limits: { maxTurnDuration: '1m' },
          }),
        );
      assert.deepEqual([turn('29s').length, turn('30s').length], [0, 1]);
    }
  });

  it("stops the processes of a call that is overdue, once, and not an older tool's", () => {
    const { orders } = observe(
      [
        { events: PROMPT, machine: { processes: [THE_TOP, tool(150, 0)] } },
        { after: '10s', events: [CALL], machine: { processes: [THE_TOP, tool(150, 0), tool(200, 10_020)] } },
        { after: '1m' },
        { after: '1s' },
      ],
      { limits: { toolTimeout: '1m' } },
    );
    assert.deepEqual(orders, [{ kind: 'stop-tool', processes: [{ pid: 200, start: '200' }], at: 70_000 }]);
  });

  it('never takes for overdue a command that was asked to run in the background', () => {
    const { orders } = observe(
      [
        { after: '10s', events: [...PROMPT, CALL], machine: { processes: [THE_TOP, tool(200, 10_020)] } },
        { after: '1s', events: [{ ...RESULT, runsOn: true, meant: true }] },
        { after: '5m' },
      ],
      { limits: { toolTimeout: '1m' } },
    );
    assert.deepEqual(orders, []);
  });

  it("stops a command that has outlived its call, and not the next call's", () => {
    const { orders } = observe(
      [
        { after: '10s', events: [...PROMPT, CALL], machine: { processes: [THE_TOP, tool(200, 10_020)] } },
        { after: '30s', events: [{ ...RESULT, runsOn: true }] },
        {
          after: '5s',
          events: [{ ...CALL, id: 'b' }],
          machine: { processes: [THE_TOP, tool(200, 10_020), tool(300, 45_020)] },
        },
        { after: '25s' },
        { after: '6s', machine: { processes: [THE_TOP, tool(300, 45_020)] } },
      ],
      { limits: { toolTimeout: '1m' } },
    );
    assert.deepEqual(orders, [{ kind: 'stop-tool', processes: [{ pid: 200, start: '200' }], at: 70_000 }]);
  });

  it('spares the daemon of a command that outlived its call and then finished in time', () => {
    const steps = [
      { after: '10s', events: [...PROMPT, CALL] },
      {
        after: '5s',
        events: [{ ...RESULT, runsOn: true }],
        machine: { processes: [THE_TOP, tool(201, 11_000, { ppid: 1 })] },
      },
      { after: '1h' },
    ];
    assert.deepEqual(observe(steps, { limits: { toolTimeout: '1m' } }).orders, []);
  });

  it('resets a request twice, not counting a reset that failed, and then alerts', () => {
    const unanswered = (at) =>
      looked(at, {
        port: 9,
        sent: 900,
        lastSentAt: START,
        lastReceivedAt: 0,
        exchange: { startedAt: START, uploadedAt: START, answered: false },
      });
    const answer = (done) => ({
      happened: (at) => [{ type: 'reset', at, done, cause: { is: 'reset', limit: 'firstByteTimeout', value: 5000 } }],
    });
    const look = { after: '6s', happened: unanswered };
    const { orders, spans, run } = observe(
      [{ events: PROMPT }, look, answer(false), look, answer(true), look, answer(true), look],
      {
        relay: true,
        limits: { firstByteTimeout: '5s' },
      },
    );
    assert.deepEqual(
      [orders.map(({ port }) => port), spans.map(({ kind }) => kind)],
      [
        [9, 9, 9],
        ['reset', 'reset'],
      ],
    );
    assert.match(run.alerts[0].message, /reset 2 times/);
  });
});

describe('a stop after the turn', () => {
  const asked = { after: '1s', record: { afterTurn: START + 1000 } };
  const END = [{ type: 'turn-end' }];
  const beside = (...processes) => ({ processes: [THE_TOP, ...processes] });

  it('waits for no daemon', () => {
    const steps = [
      { events: PROMPT, machine: beside(tool(200, 0, { ppid: 1 })) },
      asked,
      { after: '1s', events: END },
      { after: '1s' },
    ];
    assert.deepEqual(stops(observe(steps)), ['stopped at 3s']);
  });

  it('waits for a background command, and lets a turn that began meanwhile finish', () => {
    const steps = [
      { events: PROMPT, machine: beside(tool(200, 0)) },
      asked,
      { after: '1s', events: END },
      { after: '9s', events: PROMPT },
      { after: '1s', machine: beside() },
      { after: '9s' },
      { after: '1s', events: END },
      { after: '1s' },
    ];
    assert.deepEqual(stops(observe(steps)), ['stopped at 23s']);
  });

  it('cuts a turn that follows at once as it begins', () => {
    const next = [...END, { type: 'turn-start', human: false }, { type: 'request-start' }];
    assert.deepEqual(stops(observe([{ events: PROMPT }, asked, { after: '1s', events: next }])), ['stopped at 2s']);
  });

  it('goes on waiting for a background command when the harness prompts itself', () => {
    const steps = [{ events: PROMPT, machine: beside(tool(200, 0)) }, asked, { after: '1s', events: END }];
    assert.deepEqual(stops(observe([...steps, { after: '9s', events: [{ type: 'turn-start', human: false }] }])), []);
  });

  it('shows while it is pending', () => {
    assert.equal(
      describeState(observe([{ events: PROMPT }, asked]).run, START + 1000),
      'model, 1s; stops after this turn',
    );
  });
});

describe('judging endings', () => {
  const gone = { processes: [], harnesses: [] };

  it('ends a watched run whose process has gone, as lost if it was never seen, and leaves a held one to its controller', () => {
    const reason = (steps, phase) => observe(steps, { phase }).run.end?.reason;
    assert.deepEqual(
      [
        reason([{}, { machine: gone }], 'watched'),
        reason([{ machine: gone }], 'watched'),
        reason([{}, { machine: gone }], 'held'),
      ],
      ['exited', 'lost', undefined],
    );
    assert.equal(observe([{}, { machine: gone }], { phase: 'watched' }).record.phase, 'ended');
  });

  it('keeps how the run stood when its stop began, whatever it writes in answer', () => {
    const record = { cause: { reason: 'ttl', at: START + 5000, limit: 5000 }, end: { at: START + 5200, survivors: 0 } };
    const { run, ...result } = observe([
      { events: [...PROMPT, CALL] },
      { after: '6s', record, machine: gone, events: [{ type: 'turn-end', at: START + 5100 }] },
    ]);
    assert.deepEqual([run.end.turnOpen, told(result)], [true, ['started', 'ended']]);
    assert.match(run.end.forensics, /sinceProgress=5000 .*inFlight=tool inFlightFor=5000/);
  });

  it('takes a script for cut short if its last harness left a turn open, and not if a later one finished', () => {
    const died = [
      { events: PROMPT },
      { after: '1s', departed: [{ slots: [0], harness: { scope: '', leading: true, last: 0 } }] },
    ];
    const cutShort = (...more) =>
      observe([...died, ...more, { after: '1s', machine: gone }], { phase: 'watched' }).run.end.turnOpen;
    assert.deepEqual([cutShort(), cutShort({ slot: 1, events: [...PROMPT, { type: 'turn-end' }] })], [true, false]);
  });

  it('tells of leftovers only when they have had a moment to exit', () => {
    const leave = (after) =>
      told(observe([{}, { machine: { ...gone, processes: [tool(200, 0)] } }, { after }], { phase: 'watched' }));
    assert.deepEqual(
      [leave('1s'), leave('2s')],
      [
        ['started', 'ended'],
        ['started', 'ended', 'alert leftovers'],
      ],
    );
  });
});

describe('changes', () => {
  it('gives each once, in order', () => {
    const steps = [
      { events: PROMPT },
      ...repeat(12, { after: '1m' }),
      { events: [CALL, { type: 'needs-you', reason: 'permission' }] },
      ...repeat(3, { after: '1s' }),
      { events: [RESULT, { type: 'turn-end' }] },
      { after: '1s' },
    ];
    assert.deepEqual(told(observe(steps)), [
      'started',
      'alert no-progress',
      'alert-cleared no-progress',
      'needs-you',
      'turn-finished',
    ]);
  });

  it('repeats none after a restart of the monitor', () => {
    const again = PROMPT.map((event) => ({ ...event, at: START }));
    const result = observe([
      { events: PROMPT },
      { after: '11m' },
      { after: '1s', restart: [{ key: 0, until: null }], events: again },
    ]);
    assert.deepEqual(
      [told(result), result.run.alerts.map(({ until }) => until)],
      [['started', 'alert no-progress'], [null]],
    );
  });

  it("lets a harness's own word end a turn that its transcript left open, unless the transcript is newer", () => {
    const idleAt = (at) => ({ after: '2s', happened: () => status({ type: 'turn-end' })(at) });
    const state = (at) => observe([{ after: '1s', events: PROMPT }, idleAt(at)]).run.state;
    assert.deepEqual([state(START + 2000), state(START)], ['idle', 'model']);
  });
});

describe('usage', () => {
  it('is kept by session and model', () => {
    const steps = [
      { events: [usage(1, { model: 'a' }), usage(2, { model: 'b' }), usage(4, { model: 'a', id: 'm' })] },
      { slot: 1, session: 1, events: [usage(8, { model: 'a' })] },
    ];
    const lines = (...more) =>
      observe([...steps, ...more])
        .account()
        .usage.map(({ session, model, tokens }) => `${session} ${model} ${tokens.input}`);
    assert.deepEqual(lines(), ['0 a 5', '0 b 2', '1 a 8']);
    const carried = lines(
      { happened: () => [{ type: 'carry', session: 0 }] },
      { events: [usage(6, { model: 'a', id: 'm' })] },
    );
    assert.deepEqual(carried, ['1 a 8', '-1 a 1', '-1 b 2', '0 a 6']);
  });

  it('is the same after a restart, which reads again only the sessions that are not settled', () => {
    forAll(
      fc.array(fc.record({ inputs: fc.array(fc.nat(99)), settled: fc.boolean() }), { maxLength: 6 }),
      (sessions) => {
        const reads = sessions.map(({ inputs }, key) => ({
          slot: key,
          session: key,
          events: inputs.map((input) => usage(input)),
        }));
        const restart = sessions.map(({ settled }, key) => ({ key, until: settled ? START : null }));
        const again = reads.filter((_, key) => !sessions[key].settled);
        assert.equal(
          observe([...reads, { restart }, ...again]).run.tokens.input,
          sessions.flatMap(({ inputs }) => inputs).reduce((a, b) => a + b, 0),
        );
      },
    );
  });
});
