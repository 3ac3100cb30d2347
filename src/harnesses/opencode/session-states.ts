// Which sessions have been worked on since a given time, and which of them still are, in either version's tables.
import * as z from 'zod/mini';
import type { SessionTable } from './database';

export const sessionSchema = z.object({
  id: z.string(),
  parent_id: z.nullable(z.string()),
  directory: z.string(),
  time_created: z.number(),
  version: z.literal([1, 2]),
  /** When its last turn began, or in opencode 1 when it was last touched. */
  prompted: z.number(),
  working: z.number(),
});
export type SessionRow = z.infer<typeof sessionSchema>;

/** The end of a background job begins a turn. */
export const WORKING_2 = `(ifnull(time_busy, 0) > ifnull(time_idle, 0)
  OR EXISTS (SELECT 1 FROM job WHERE session_id = s.id AND status = 'running'))`;

const WORKING_1 = `ifnull((SELECT data ->> 'error' IS NULL
    AND (data ->> '$.time.completed' IS NULL OR ifnull(data ->> 'finish', 'unknown') IN ('tool-calls', 'unknown'))
  FROM message WHERE session_id = s.id ORDER BY time_created DESC, id DESC LIMIT 1), 0)`;

const COLUMNS = 'id, parent_id, directory, time_created';

export const TOUCHED_SINCE: Record<SessionTable, string> = {
  session: `SELECT ${COLUMNS}, 1 version, time_updated prompted, ${WORKING_1} working
    FROM session s WHERE time_updated >= ?`,
  session_v2: `SELECT ${COLUMNS}, 2 version, ifnull(time_busy, time_updated) prompted, ${WORKING_2} working
    FROM session_v2 s WHERE max(time_updated, ifnull(time_busy, 0)) >= ?`,
};
