// Where Allium's loop keeps its files.
export const LOOP_FOLDER = '.allium-loop';
export const TRACE_SUFFIX = '.trace.jsonl';
export const TIMINGS_FILE = 'timings.jsonl';
