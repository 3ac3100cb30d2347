import type { Descriptor } from '../descriptor';

export const pi: Descriptor = {
  name: 'pi',
  title: 'pi',
  programs: /^pi(-coding-agent|-rpc)?$/,
  // With a number, it is the program of that name that prints digits.
  chores: { first: /^(install|remove|uninstall|update|list|config|auth|mcp|--export|--list-models|\d+)$/ },
  headless: { any: /^(-p|--print)$/ },
  taskArguments: ['-p'],
  resumeArguments: ['--session', '{session}'],
  marks: { session: 'PI_SESSION_ID' },
  // It has no approvals of its own, but an extension can add them.
  asksUnseen: true,
  matchedByFolder: true,
  hidesArguments: true,
  httpProxyForAll: true,
};
