// Plays events and signs to the core's rules, on a clock of the test's own.
import { addThread, applyEvent, newActivity } from '../../src/core/activity/activity.ts';
import { findAlerts, reconcileAlerts } from '../../src/core/judge/alerts.ts';
import { parseDuration } from '../../src/core/model/duration.ts';
import { ruleOnLimits } from '../../src/core/judge/rulings.ts';
import { parseLimits } from '../../src/core/model/limits.ts';
import { parseSettings } from '../../src/core/model/settings.ts';
import { describeAlertFact, describeWaiting } from '../../src/core/present/fact-words.ts';
import { findState, TRANSCRIPT_ONLY } from '../../src/core/activity/signs.ts';

export class Story {
  now = 1_800_000_000_000;
  activity = newActivity(this.now);
  main = addThread(this.activity);
  alerts = [];
  signs = { ...TRANSCRIPT_ONLY, tools: { count: 0, running: 0, leaf: null, lastActiveAt: -Infinity } };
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
    this.signs.calledSeenAt = Infinity;
    this.signs.tools = {
      count: 1,
      running: 1,
      attached: 1,
      leaf,
      lastActiveAt: busy ? this.now : this.signs.tools.lastActiveAt,
    };
  }

  /** The request's connection is looked at, and has just had a byte or not. */
  socket(byte) {
    const at = byte ? this.now : (this.signs.stream?.quietSince ?? this.main.request.since);
    this.signs.stream = { seenAt: this.now, quietSince: at, lastReceivedAt: at, backoff: 0 };
  }

  judge() {
    reconcileAlerts(this.alerts, findAlerts(this), this.now);
    return this;
  }

  rulings(limits, more = {}) {
    return ruleOnLimits({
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

  get messages() {
    return this.alerts.map((alert) => describeAlertFact(alert.fact));
  }

  get waitingOn() {
    return describeWaiting(this.state.waiting);
  }

  get standing() {
    return this.alerts.filter((alert) => alert.until === null).map((alert) => alert.kind);
  }

  get state() {
    return findState(this.activity, this.signs, this.settings.warnSilence, this.now);
  }
}
