import { advanceEnding, type EndingEvent } from '../core/model/ending';
import { messageOf } from '../core/model/errors';
import { isSame } from '../core/model/identity';
import type { RunRecord } from '../core/model/record';
import { claimant, runClaims } from '../store/claims';
import { HOME } from '../store/paths';
import { saveRecord, type Secrets, writeSecrets } from '../store/records';
import { self } from '../system/processes';
import { say } from './say';

/** Another controller took the run over while this one was suspended. */
export class Replaced extends Error {}

export function unlessReplaced(act: () => void, otherwise?: () => void): void {
  try {
    act();
  } catch (error) {
    if (!(error instanceof Replaced)) throw error;
    otherwise?.();
  }
}

/** A controller's record of its run. A disk that fails is reported once, and holds up nothing. */
export class HeldRecord {
  onChange: () => void = () => undefined;
  /** The disk has refused a write. */
  unsaved = false;
  private staged = false;

  constructor(
    public value: RunRecord,
    readonly secrets: Secrets | null,
    /** False for a controller that had to go ahead without writing its claim. */
    private readonly checksClaim = true,
  ) {}

  /** Throws `Replaced` unless the run is still this controller's. */
  assertHeld(): void {
    const holder = this.checksClaim ? claimant(runClaims(this.value.id)) : null;
    if (holder && !isSame(holder, self())) throw new Replaced();
  }

  update(changes: Partial<RunRecord>): void {
    this.assertHeld();
    this.value = { ...this.value, ...changes, revision: this.value.revision + 1 };
    this.staged = false;
    this.write(() => saveRecord(this.value));
    this.onChange();
  }

  advance(event: EndingEvent, changes: Partial<RunRecord> = {}): void {
    this.update({ ...advanceEnding(this.value, event, Date.now()), ...changes });
  }

  /** Takes an event that is saved with the next change, or by `confirm`. One write, not two, then lies before a signal. */
  stage(event: EndingEvent): void {
    this.assertHeld();
    this.value = { ...this.value, ...advanceEnding(this.value, event, Date.now()) };
    this.staged = true;
  }

  /** Saves what is staged. Throws `Replaced` unless the run is still this controller's. */
  confirm(): void {
    if (this.staged) this.update({});
    else this.assertHeld();
  }

  /** Writes all of the run's files, as at its start or after the state folder has been deleted. */
  saveAll(): void {
    const { secrets } = this;
    this.update({});
    if (secrets && (secrets.finally || secrets.relay)) this.write(() => writeSecrets(this.value.id, secrets));
  }

  private write(save: () => void): void {
    try {
      save();
    } catch (error) {
      if (!this.unsaved)
        say(`cannot write to ${HOME} (${messageOf(error)}). The TTL holds, but the run may go unrecorded.`);
      this.unsaved = true;
    }
  }
}
