// Whether a run's transcripts tell what it is doing.
import type { Signs } from '../activity/signs';
import type { Note } from '../model/facts';
import type { Machine } from './observation';

export interface Readability {
  transcript: Signs['transcript'];
  /** Whether that is a fault to show, and not just a session that has yet to begin. */
  fault: boolean;
  notes: Note[];
  /** A harness that keeps transcripts is there, and none in the run has had a session. */
  sessionless?: boolean;
}

/** A headless harness has written something by now. */
const TRANSCRIPT_EXPECTED_AFTER = 15_000;

/** `everRead` is whether any harness in the run has been read so far. */
export function findReadability(machine: Machine, everRead: boolean, now: number): Readability {
  const { faults, harnesses, events, harness } = machine;
  const notes = [...faults, ...machine.notes];
  if (faults.length > 0) return { transcript: 'unreadable', fault: true, notes };
  if (events.reports) return { transcript: 'read', fault: false, notes };
  const unread = harnesses.find(({ known, gone, transcribes }) => !known && !gone && (transcribes || !everRead));
  if (!unread)
    return { transcript: everRead ? 'read' : harness === 'other' ? 'silent' : 'unreadable', fault: false, notes };
  const overdue = !unread.transcribes || (unread.headless && now - unread.startedAt > TRANSCRIPT_EXPECTED_AFTER);
  return {
    transcript: 'unreadable',
    fault: overdue,
    sessionless: unread.transcribes && !everRead && notes.length === 0,
    notes: [{ is: 'no-session', harness: unread.name, overdue }, ...notes],
  };
}
