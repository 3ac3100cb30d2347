// Plays events to the core on a clock of the test's own.
import { addThread, applyEvent, newActivity } from '../../src/core/activity.ts';
import { findAlerts, reconcileAlerts } from '../../src/core/alerts.ts';
import { parseDuration } from '../../src/core/duration.ts';
import { judgeLimits } from '../../src/core/judge-limits.ts';
import { parseLimits } from '../../src/core/limits.ts';
import { parseSettings } from '../../src/core/settings.ts';
import { findState, RECORDS_ONLY } from '../../src/core/sight.ts';

export class Story {
  now = 1_800_000_000_000;
  activity = newActivity(this.now);
  main = addThread(this.activity);
  alerts = [];
  sight = { ...RECORDS_ONLY, tools: { count: 0, running: 0, leaf: null, lastActiveAt: -Infinity } };
  settings = parseSettings({}).settings;
  calls = 0;

  emit(type, fields = {}, thread = this.main) {
    applyEvent(this.activity, thread, { type, at: this.now, ...fields });
    return this.judge();
  }

  prompt(human = true) {
    return this.emit('turn-start', { human }).emit('request-start');
  }

  subagent(name) {
    const thread = addThread(this.activity);
    this.emit('subagent', { name }, thread).emit('turn-start', { human: false }, thread);
    return thread;
  }

  /** A whole tool call that takes a second. */
  call(name, input, output, thread = this.main) {
    const id = `call-${this.calls++}`;
    this.emit('tool-start', { id, name, input }, thread).now += 1000;
    return this.emit('tool-end', { id, output, error: false }, thread);
  }

  /** Lets time pass a second at a time, calling `each` on the way. */
  pass(duration, each = () => undefined) {
    for (let left = parseDuration(duration, 'pass'); left > 0; left -= 1000) {
      this.now += 1000;
      each(this);
      this.judge();
    }
    return this;
  }

  /** A tool's process is there, and `busy` or not. */
  process(leaf, busy) {
    this.sight.tools = { count: 1, running: 1, leaf, lastActiveAt: busy ? this.now : this.sight.tools.lastActiveAt };
  }

  /** The request's connection is looked at, and has just had a byte or not. */
  socket(byte) {
    const at = byte ? this.now : (this.sight.stream?.quietSince ?? this.main.request.since);
    this.sight.stream = { seenAt: this.now, quietSince: at, lastReceivedAt: at };
  }

  judge() {
    reconcileAlerts(this.alerts, findAlerts(this), this.now);
    return this;
  }

  verdicts(limits, more = {}) {
    return judgeLimits({
      ...this,
      limits: parseLimits(limits),
      afterTurn: null,
      spentInside: 0,
      streamKnown: true,
      ...more,
    });
  }

  get raised() {
    return this.alerts.map((alert) => alert.kind);
  }

  get standing() {
    return this.alerts.filter((alert) => alert.until === null).map((alert) => alert.kind);
  }

  get state() {
    return findState(this.activity, this.sight, this.settings.warnSilence, this.now);
  }
}
