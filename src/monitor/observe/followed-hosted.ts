// One of a run's sessions in a shared server.
import type { SampledHarness } from '../../core/judge/observation';
import type { Note } from '../../core/model/facts';
import type { Located } from '../../harnesses/adapter';
import type { Placed } from '../discovery/placement';
import { Follower } from './follower';

export class FollowedHosted extends Follower {
  constructor(private placed: Placed) {
    const { harness, session } = placed;
    const { id, beganAt } = session;
    super(harness, { harness: harness.name, scope: id, startedAt: beganAt, since: beganAt, hosted: true }, false);
  }

  /** `placed` is undefined once the run no longer has it. Null if there is no news. */
  locate(placed: Placed | undefined, now: number): Located | null {
    if (!placed) this.goneAt ??= now;
    if (!placed || this.goneAt !== null) return null;
    const { id, transcripts, status } = placed.session;
    this.placed = placed;
    return (this.located = { sessions: transcripts.length > 0 ? [{ id, transcripts }] : [], status });
  }

  override faults(): Note[] {
    const { server, session } = this.placed;
    const down = server !== 'up' && this.leads;
    const note: Note = {
      is: 'server-down',
      harness: this.descriptor.name,
      pid: session.ref.server.pid,
      frozen: server === 'frozen',
    };
    return down ? [note, ...super.faults()] : super.faults();
  }

  override sample(): SampledHarness {
    const { worker, marks, ref } = this.placed.session;
    return {
      ...super.sample(),
      pids: worker && this.leads ? [worker.pid] : [],
      // A worker has sockets of its own.
      server: { pid: worker ? null : ref.server.pid, toolsSeen: marks.length > 0 },
    };
  }
}
