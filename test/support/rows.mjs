// Rows as loops and harnesses write them.

export const tick = (number, failed, more = {}) => ({
  tick: number,
  tests: { passed: 10 - failed, failed },
  weed: 'dirty',
  uncovered_obligations: 3,
  open_questions: { blocking: 0, parked: 0 },
  ...more,
});

export const CONVERGED = { weed: 'clean', uncovered_obligations: 0 };

export const lines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

let ids = 0;
const stamp = (at) => new Date(at ?? Date.now()).toISOString();
const usage = { input_tokens: 100, output_tokens: 50, cache_read_input_tokens: 300, cache_creation_input_tokens: 20 };
const assistant = (content, stop, at, more) => ({
  type: 'assistant',
  timestamp: stamp(at),
  message: { id: `msg_${++ids}`, role: 'assistant', content: [content], stop_reason: stop, usage },
  ...more,
});

export const claude = {
  prompt: (content, at, more) => ({ type: 'user', timestamp: stamp(at), message: { role: 'user', content }, ...more }),
  call: (id, name, input, at, more) => assistant({ type: 'tool_use', id, name, input }, 'tool_use', at, more),
  result: (id, content, at, more) => claude.prompt([{ type: 'tool_result', tool_use_id: id, content }], at, more),
  answer: (at, more) => assistant({ type: 'text', text: 'Done.' }, 'end_turn', at, more),
};

export const codex = (type, payload, at = 1) => ({ timestamp: stamp(at), type, payload });

/** All that a format's reader makes of the rows. */
export function eventsOf(format, rows, path = '/nowhere/a.jsonl') {
  const events = [];
  const reader = format.createReader(path);
  for (const row of rows) reader.read(row, (event) => events.push(event), 1);
  return events;
}
