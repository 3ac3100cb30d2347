import assert from 'node:assert/strict';
import { parseStat } from '../../src/system/linux/processes.ts';
import { isChildOf } from '../../src/system/processes.ts';
import { parsePs, psProcesses } from '../../src/system/macos/processes.ts';
import { claimedKind } from '../../src/system/shared-servers.ts';
import { dateCounts, parseNettop, parseSs } from '../../src/system/sockets.ts';
import { parseWindowsRows } from '../../src/system/windows/processes.ts';
import { forAll, mangled } from '../support/property.mjs';

const NOW = { wall: Date.UTC(2027, 0, 2, 12), elapsed: 5_000_000 };
const STAT =
  '42 (a) b (c) T 7 42 42 34816 42 4194304 100 0 0 0 3 2 1 0 20 0 1 0 54670 8192000 250 18446744073709551615 0';
const PS = `    1     0     1 Ss   ??        12:34.56  14000 Fri Jan  1 08:00:00 2027     /sbin/launchd
  512   400   512 S+   ttys001    0:01.50  90000 Sat Jan  2 11:59:00 2027     /Applications/Google Chrome.app/Contents/MacOS/Google Chrome
  513   512   512 Z    ?       1-00:00:00      0 Sat Jan  2 11:59:00 2027 gone`;
const SS = `0      0      127.0.0.1:39922 127.0.0.1:8700 timer:(keepalive,48sec,0) uid:1500 ino:134679 sk:1047 cgroup:/ <->
\t ts sack bytes_sent:50751 bytes_acked:50752 bytes_received:861 lastsnd:11112 lastrcv:1040 lastack:1040
0      0      [::1]:40000 [::1]:443 ino:7 sk:1 <->
\t ts sack bytes_acked:1 lastrcv:5`;
const NETTOP =
  ',bytes_in,bytes_out,\nclaude.512,900,51000,\ntcp4 192.0.2.1:52345<->192.0.2.9:443,861,50751,\ntcp4 *:80<->*:*,,,\n';

const numbersAreFinite = (value) =>
  Object.values(value ?? {}).every((each) => typeof each !== 'number' || Number.isFinite(each));

describe('process tables', () => {
  it('parses /proc/PID/stat whatever the name, and counts a zombie as gone', () => {
    const { name, ppid, start, stopped, leader, terminal, cpuMs, rssBytes } = parseStat(STAT, 4096);
    assert.deepEqual(
      [name, ppid, start, stopped, leader, terminal, cpuMs, rssBytes],
      ['a) b (c', 7, '54670', true, true, 'foreground', 60, 1_024_000],
    );
    assert.equal(parseStat(STAT.replace(' T ', ' Z '), 4096), null);
  });

  it("parses macOS's ps", () => {
    const [launchd, chrome, ...rest] = parsePs(PS, NOW);
    assert.deepEqual(
      [launchd.name, launchd.leader, launchd.terminal, launchd.cpuMs],
      ['launchd', true, 'none', 754_560],
    );
    assert.deepEqual([chrome.name, chrome.terminal, chrome.born, rest], ['Google Chrome', 'foreground', 4_940_000, []]);
  });

  it('fails when the listing does, and does not call that an empty table', () => {
    const { PATH } = process.env;
    process.env.PATH = '/nowhere';
    try {
      assert.throws(() => psProcesses.list(), /ps does not list/);
      assert.throws(() => psProcesses.get(1), /ps does not list/);
    } finally {
      process.env.PATH = PATH;
    }
  });

  it('takes no Windows process that is older than its parent for a child', () => {
    const row = (pid, ppid, created) => ({ pid, ppid, created, name: 'node.exe', line: null, cpu: 20_000 });
    const [parent, child, stale] = parseWindowsRows(
      JSON.stringify([row(8, 4, 500), row(9, 8, 600), row(10, 8, 400)]),
      NOW,
    ).map(({ info }) => info);
    assert.deepEqual(
      [parent.name, parent.cpuMs, isChildOf(child, parent), isChildOf(stale, parent)],
      ['node', 2, true, false],
    );
  });

  it("spares servers, and not a run's own tools of the same name", () => {
    const shared = (line, name = line.split(' ')[0]) =>
      claimedKind({ name, leader: true, ppid: 5 }, () => line.split(' '));
    assert.ok(
      shared('tmux new', 'tmux: server') && shared('ssh: /tmp/s [mux]', 'ssh') && shared('code .') && shared('firefox'),
    );
    assert.ok(
      !shared('tmux wait-for x') &&
        !shared('ssh host git branch -M main') &&
        !shared('vim COMMIT_EDITMSG') &&
        !shared('chromium --headless=new'),
    );
  });

  it('gives finite numbers or nothing, for any text', () => {
    forAll(mangled(STAT), (text) => assert.ok(numbersAreFinite(parseStat(text, 4096))));
    forAll(mangled(PS), (text) => assert.ok(parsePs(text, NOW).every(numbersAreFinite)));
  });
});

describe('socket counters', () => {
  it('parses ss', () => {
    assert.deepEqual(Object.fromEntries(parseSs(SS, 100_000)), {
      134679: { port: 39922, sent: 50751, lastSentAt: 88_888, lastReceivedAt: 98_960 },
      7: { port: 40000, sent: 0, lastSentAt: 100_000, lastReceivedAt: 0 },
    });
  });

  it('parses nettop, and dates each count by when it changed', () => {
    const first = dateCounts(parseNettop(NETTOP), new Map(), 1000);
    const [second] = dateCounts(parseNettop(NETTOP.replace('861', '900')), first, 5000).values();
    assert.deepEqual(second, {
      pid: 512,
      port: 52345,
      sent: 50751,
      received: 900,
      lastSentAt: 1000,
      lastReceivedAt: 5000,
    });
  });

  it('gives finite numbers or nothing, for any text', () => {
    forAll(mangled(SS), (text) => assert.ok([...parseSs(text, 0).values()].every(numbersAreFinite)));
    forAll(mangled(NETTOP), (text) => assert.ok([...parseNettop(text).values()].every(numbersAreFinite)));
  });
});
