// Runs inside the extension host, and leaves how long its event loop was held up while the views were at work.
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { monitorEventLoopDelay } = require('node:perf_hooks');
const { setTimeout: sleep } = require('node:timers/promises');
const vscode = require('vscode');

exports.run = async () => {
  await vscode.extensions.getExtension('stallwatch.stallwatch').activate();
  // The editor's own extensions start in this host too.
  await sleep(8000);
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  await vscode.commands.executeCommand('stallwatch.runs.focus');
  await vscode.commands.executeCommand('stallwatch.showReport', 'marathon');
  await sleep(10_000);
  const results = { longest: delay.max / 1e6, tab: vscode.window.tabGroups.activeTabGroup.activeTab.label };
  writeFileSync(join(process.env.STALLWATCH_HOME, '../results.json'), JSON.stringify(results));
};
