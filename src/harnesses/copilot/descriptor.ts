import type { Descriptor } from '../descriptor';

const OWN_CHORES =
  'app|login|help|config|update|version|sessions|memories|plugin|mcp|skill|instruction|lsp|sandbox|completion';
/** AWS's tool for containers is named `copilot` too. */
const NAMESAKE = 'init|docs|env|svc|job|task|run|pipeline|deploy|storage|secret';

export const copilot: Descriptor = {
  name: 'copilot',
  title: 'GitHub Copilot CLI',
  programs: /^copilot$/,
  chores: { first: new RegExp(`^(${OWN_CHORES}|${NAMESAKE})$`) },
  headless: { any: /^(-p|--prompt(=.*)?)$/s },
  resuming: { any: /^(-r|--(resume|continue|session-id)(=.*)?)$/ },
  taskArguments: ['-p'],
  resumeArguments: ['--resume={session}'],
  marks: { session: 'COPILOT_AGENT_SESSION_ID' },
  waitingTools: /^(read_(bash|powershell|agent)|list_(bash|powershell|agents))$/,
  httpProxyForAll: true,
};
