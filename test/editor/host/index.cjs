// The entry point that the extension host calls. It leaves its counts in the sandbox for host-suite.mjs.
const { readdirSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

exports.run = async () => {
  const { default: Mocha } = await import('mocha');
  const mocha = new Mocha({ timeout: 60_000, reporter: 'dot' });
  mocha.files = readdirSync(__dirname).flatMap((name) => (name.endsWith('.test.mjs') ? join(__dirname, name) : []));
  await mocha.loadFilesAsync();
  const lines = [];
  const { passes, failures } = await new Promise((resolve) => {
    const runner = mocha.run(() => resolve(runner.stats));
    runner.on('pass', (test) => lines.push(`  ✔ ${test.fullTitle()}`));
    runner.on('fail', (test, error) => lines.push(`  ✖ ${test.fullTitle()}\n${error.stack}`));
  });
  writeFileSync(join(process.env.STALLWATCH_HOME, '../results.json'), JSON.stringify({ passes, failures, lines }));
};
