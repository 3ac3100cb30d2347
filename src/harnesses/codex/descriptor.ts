import type { Descriptor } from '../descriptor';

export const codex: Descriptor = {
  name: 'codex',
  title: 'Codex',
  programs: /^codex(-(x86_64|aarch64)[\w-]*)?$/,
  chores: {
    first: /^(login|logout|mcp|completion|apply|sandbox|debug|features|--sandbox-policy.*|--codex-run-as.*|--type=.*)$/,
  },
  headless: { first: /^e$/, any: /^exec$/ },
  resuming: { any: /^(resume|fork)$/ },
  taskArguments: ['exec'],
  resumeArguments: ['resume', '{session}'],
  marks: { session: 'CODEX_THREAD_ID' },
  asksUnseen: true,
  host: {
    known: 'the TUI works in a daemon, which ends a session when asked on its socket (tried with 0.177.4)',
    privateServer: { any: /^app-server$/, unless: /--listen[ =](?!stdio)|app-server (daemon|proxy|generate-)/ },
    server: { any: /^app-server$/, unless: /app-server (daemon|proxy|generate-)/ },
    errand: {
      first: /^(remote-control|queue|archive|unarchive|delete)$/,
      any: /^app-server$/,
      unless: /pid-update-loop/,
    },
    part: { any: /^app-server$/ },
    maybeClient: { first: /^/, unless: /^(e|exec|review|exec-server|mcp-server)( |$)|(^| )--no-daemon( |$)/ },
    beginsAtStart: true,
    folderOption: /^(-C|--cd)$/,
    privateEnv: { CODEX_EXEC_SERVER_URL: '' },
  },
};
