// Runs inside the extension host, and leaves how long its event loop was held up while the views were at work.
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const vscode = require('vscode');

exports.run = async () => {
  await vscode.extensions.getExtension('stallwatch.stallwatch').activate();
  // The editor's own extensions start in this host too.
  await sleep(8000);
  let [longest, longestCpu, last, cpu] = [0, 0, performance.now(), process.cpuUsage()];
  setInterval(() => {
    const { user, system } = process.cpuUsage(cpu);
    longest = Math.max(longest, performance.now() - last);
    // A block is also time spent waiting for a core, which is not the host's doing.
    longestCpu = Math.max(longestCpu, Math.min(performance.now() - last, (user + system) / 1000));
    [last, cpu] = [performance.now(), process.cpuUsage()];
  }, 1);
  await vscode.commands.executeCommand('stallwatch.runs.focus');
  await vscode.commands.executeCommand('stallwatch.showReport', 'marathon');
  await sleep(10_000);
  const own = between('LoadExtensionCode') + between('ActivateExtension');
  const results = { own, longest, longestCpu, tab: vscode.window.tabGroups.activeTabGroup.activeTab.label };
  writeFileSync(join(process.env.STALLWATCH_HOME, '../results.json'), JSON.stringify(results));
};

/** By the host's own marks. The time that the editor reports also holds other extensions, which start in between. */
function between(step) {
  const marks = globalThis.MonacoPerformanceMarks.getMarks();
  const at = (when) => marks.find(({ name }) => name === `code/extHost/${when}${step}/stallwatch.stallwatch`).startTime;
  return at('did') - at('will');
}
