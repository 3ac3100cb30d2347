// The globals of a fake harness's script. Fakes are in Node, as real harnesses are.
const { spawn } = require('node:child_process');
const fs = require('node:fs');

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

Object.assign(globalThis, {
  fs,
  spawn,
  sleep,
  emit: (type, fields) => fs.appendFileSync(process.env.STALLWATCH_EVENTS, `${JSON.stringify({ type, ...fields })}\n`),
  /** Tells the test that this point has been reached. */
  mark: (name, pid = process.pid) => fs.writeFileSync(`${name}.mark`, String(pid)),
  /** Waits for the test's word. */
  async cue(name) {
    while (!fs.existsSync(`${name}.cue`)) await sleep(20);
  },
  /** Starts a tool in a session of its own, as real harnesses do. */
  tool: (command, ...args) => spawn(command, args, { detached: true, stdio: 'ignore' }),
  stay: () => setInterval(() => undefined, 2 ** 30),
});
