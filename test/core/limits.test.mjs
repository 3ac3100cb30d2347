import assert from 'node:assert/strict';
import { newMeter, noteDownload, noteUpload } from '../../src/core/activity/exchange.ts';
import { ruleOnStream } from '../../src/core/judge/rulings.ts';
import { parseLimits } from '../../src/core/model/limits.ts';
import { parseSettings } from '../../src/core/model/settings.ts';
import { requestCarriers } from '../../src/core/activity/stream.ts';
import { Story } from '../support/story.mjs';

const outcome = (rulings) => rulings.map(({ action, reason }) => reason ?? action).join();

describe('limits', () => {
  it('refuses limits that could never fire, with both names and values', () => {
    assert.throws(
      () => parseLimits({ ttl: '1m', idleTimeout: '60s' }),
      /--idle-timeout 60s could never fire.*--ttl 1m/,
    );
    assert.throws(
      () => parseLimits({ streamTimeout: '5s', chunkTimeout: '9s' }),
      /--chunk-timeout 9s.*--stream-timeout 5s/,
    );
    assert.deepEqual(parseLimits({ ttl: 'off', idleTimeout: '4h' }), { idleTimeout: 14_400_000 });
  });

  it('reads token counts', () => {
    assert.deepEqual(
      ['50000', '50,000', '50k', '0.05M'].map((maxTokens) => parseLimits({ maxTokens }).maxTokens),
      Array(4).fill(50_000),
    );
    assert.throws(() => parseLimits({ maxTokens: '1.5' }), /--max-tokens: "1.5"/);
  });

  it('lets each kind of live work defer the idle limit until the ceiling', () => {
    const limits = { idleTimeout: '1m', liveCeiling: '10m' };
    for (const work of [(story) => story.process('make', false), (story) => story.socket(true)]) {
      const story = new Story().prompt();
      assert.equal(outcome(story.pass('599s', work).rulings(limits)), 'defer');
      assert.equal(outcome(story.pass('1s', work).rulings(limits)), 'idle');
    }
  });

  it('takes no start record, heartbeat or dead stream for live work', () => {
    const limits = { idleTimeout: '1m' };
    assert.equal(
      outcome(new Story().prompt().emit('tool-start', { id: '1', name: 'x' }).pass('1m').rulings(limits)),
      'idle',
    );
    assert.equal(
      outcome(
        new Story()
          .prompt()
          .pass('1m', (story) => story.emit('heartbeat').socket(false))
          .rulings(limits),
      ),
      'idle',
    );
  });

  it('suspends a limit while the evidence is missing or the user is asked', () => {
    const limits = { idleTimeout: '1m', maxTurnDuration: '2m' };
    assert.equal(outcome(new Story().prompt().pass('90s').rulings(limits, { streamKnown: false })), 'look');
    const blind = new Story().prompt().pass('1h');
    blind.signs.transcript = 'unreadable';
    assert.equal(outcome(blind.rulings(limits)), '');
    const asked = new Story().prompt().emit('needs-you', { reason: '' }).pass('1h');
    assert.equal(outcome(asked.rulings(limits)) + outcome(asked.emit('progress').pass('59s').rulings(limits)), '');
  });

  it("counts inactivity from a person's turn, never during one, and not from self-prompted ones", () => {
    const limits = { exitAfterInactivity: '1m' };
    const story = new Story().prompt().pass('1h');
    assert.equal(outcome(story.rulings(limits)), '');
    story.emit('turn-end').pass('59s', () => story.prompt(false).emit('turn-end'));
    assert.deepEqual([outcome(story.rulings(limits)), outcome(story.pass('1s').rulings(limits))], ['', 'inactivity']);
  });

  it('leaves cache reads out of the token limit', () => {
    const story = new Story().emit('usage', { tokens: { input: 40, output: 30, cacheWrite: 29, cacheRead: 1e6 } });
    assert.deepEqual(
      [outcome(story.rulings({ maxTokens: 100 })), outcome(story.rulings({ maxTokens: 99 }))],
      ['', 'tokens'],
    );
  });

  it('only alerts when timed tool calls overlap', () => {
    const story = new Story().prompt().emit('tool-start', { id: '1', name: 'a' }).pass('1m');
    assert.equal(outcome(story.rulings({ toolTimeout: '1m' })), 'stop-tool');
    assert.equal(outcome(story.emit('tool-start', { id: '2', name: 'b' }).rulings({ toolTimeout: '1m' })), 'overlap');
  });
});

describe('streams', () => {
  const HANDSHAKE = Uint8Array.of(0x16, ...Array(500).fill(0));
  const upload = new Uint8Array(50_000);
  function request(story) {
    const meter = newMeter(1);
    noteUpload(meter, HANDSHAKE, story.now);
    noteDownload(meter, 3000, story.now);
    noteUpload(meter, upload, story.now);
    noteDownload(meter, 600, story.now);
    return meter;
  }
  const limits = parseLimits({ firstByteTimeout: '3s', chunkTimeout: '5s', streamTimeout: '20s' });
  const stage = (story, ...meters) =>
    ruleOnStream(
      story.activity,
      limits,
      meters.map(({ traffic }) => traffic),
      story.now,
    );

  it("does not take TLS's own bytes for a first byte", () => {
    const story = new Story().prompt();
    const meter = request(story);
    assert.deepEqual([stage(story.pass('2s'), meter), stage(story.pass('1s'), meter)], [null, 'firstByteTimeout']);
  });

  it('times silence inside a response, and the whole of one that only has keepalives', () => {
    const story = new Story().prompt();
    const [dead, alive] = [request(story), request(story)];
    noteDownload(dead, 300, story.now);
    const ping = () => noteDownload(alive, 40, story.now);
    assert.deepEqual(
      [stage(story.pass('4s', ping), dead), stage(story.pass('1s', ping), dead)],
      [null, 'chunkTimeout'],
    );
    assert.equal(stage(story, dead, alive), null);
    assert.deepEqual(
      [stage(story.pass('14s', ping), alive), stage(story.pass('1s', ping), alive)],
      [null, 'streamTimeout'],
    );
  });

  it('never fires while a tool runs or between requests', () => {
    const story = new Story().prompt();
    const meter = request(story);
    assert.equal(stage(story.emit('tool-start', { id: '1', name: 'x' }).emit('request-start').pass('1m'), meter), null);
    assert.equal(stage(story.emit('turn-end').pass('1m'), meter), null);
  });

  it("picks the request's upload, and not a pooled socket or telemetry", () => {
    const sockets = [
      { port: 1, sent: 900_000, lastSentAt: 40_000 },
      { port: 2, sent: 800, lastSentAt: 59_000 },
      { port: 3, sent: 50_000, lastSentAt: 50_010 },
    ];
    assert.deepEqual(
      requestCarriers(sockets, 50_000).map(({ port }) => port),
      [3],
    );
  });
});

describe('settings', () => {
  it('keeps the good keys, and names each bad one', () => {
    const { settings, problems } = parseSettings({
      WarnSilence: '5 Seconds',
      warnRepeats: '7',
      warnNoProgress: 'soon',
      typo: 1,
    });
    assert.deepEqual([settings.warnSilence, settings.warnRepeats, settings.warnNoProgress], [5000, 7, 600_000]);
    assert.match(problems.join('\n'), /^warnNoProgress: "soon" is not a duration.*\n"typo" is not a setting/);
  });
});
