import type { Descriptor } from '../descriptor';

export const opencode: Descriptor = {
  name: 'opencode',
  title: 'opencode',
  programs: /^\.?opencode(-ai)?$/,
  chores: {
    first: /^(auth|providers|upgrade|uninstall|models|stats|export|import|db|debug|mcp|session|completion|x|-e)$/,
  },
  headless: { any: /^run$/ },
  resuming: { any: /^(-[cs]|--(continue|session|fork)(=.*)?)$/ },
  taskArguments: ['run'],
  resumeArguments: ['-s', '{session}'],
  marks: { pid: 'OPENCODE_PID', session: 'OPENCODE_SESSION_ID' },
  asksUnseen: true,
  matchedByFolder: true,
  host: {
    known: '`serve`, and the service of version 2, end a session when asked on loopback (tried with 1.19.5 and 2.2.5)',
    privateServer: { any: /^--stdio$/ },
    server: { first: /^(serve|web)$/ },
    errand: { first: /^(service|api|reload|pair)$/ },
    client: { first: /^attach$/, any: /^--(attach|server)(=.*)?$/ },
    maybeClient: { first: /^/, unless: /(^| )--standalone( |$)/ },
    toolsInheritClient: true,
    folderOption: /^--dir$/,
    inServersFolder: { first: /^attach$/, any: /^--attach(=.*)?$/ },
  },
};
