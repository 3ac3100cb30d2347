import type { Descriptor } from '../descriptor';

export const opencode: Descriptor = {
  name: 'opencode',
  title: 'opencode',
  programs: /^\.?opencode(-ai)?$/,
  chores: {
    first:
      /^(auth|providers|upgrade|uninstall|models|stats|export|import|db|debug|mcp|session|completion|attach|x|-e)$/,
  },
  headless: { any: /^run$/ },
  resuming: { any: /^(-[cs]|--(continue|session|fork)(=.*)?)$/ },
  taskArguments: ['run'],
  resumeArguments: ['-s', '{session}'],
  marks: { pid: 'OPENCODE_PID' },
  asksUnseen: true,
  matchedByFolder: true,
  host: {
    privateServer: { any: /^--stdio$/ },
    server: { first: /^(serve|web)$/ },
    part: { first: /^(service|api|reload|pair)$/ },
    client: { first: /^attach$/, any: /^--(attach|server)(=.*)?$/ },
    maybeClient: { first: /^/, unless: /(^| )--standalone( |$)/ },
    folderOption: /^--dir$/,
    inServersFolder: { first: /^attach$/, any: /^--attach(=.*)?$/ },
  },
};
