import type { Descriptor } from '../descriptor';

export const claude: Descriptor = {
  name: 'claude',
  title: 'Claude Code',
  programs: /^claude(-code)?$/,
  chores: {
    first:
      /^(mcp|config|update|upgrade|install|doctor|plugins?|auth|setup-token|--ripgrep|--chrome-native-host|--type=.*)$/,
  },
  headless: { any: /^(-p|--print)$/, unless: /--input-format[ =]stream/ },
  resuming: { any: /^(-[rc]|--(resume|continue|fork-session)(=.*)?)$/ },
  taskArguments: ['-p'],
  resumeArguments: ['--resume', '{session}'],
  marks: { pid: 'CLAUDE_PID', session: 'CLAUDE_CODE_SESSION_ID' },
  waitingTools: /^(ScheduleWakeup|(Task|Bash|Agent)Output(Tool)?)$/i,
  httpProxyForAll: true,
  host: {
    known: '--bg and /bg work in a daemon, where `claude stop` ends a session (tried with 2.1.358)',
    server: { first: /^daemon$/, unless: /^daemon (status|logs|stop|install|uninstall)/ },
    errand: { first: /^(daemon|agents|logs|stop|kill|rm|respawn)$/ },
    part: { any: /^--bg-(pty-host|spare)$/ },
    launcher: { any: /^--(bg|background)$/ },
    client: { first: /^attach$/ },
    viewer: { first: /^attach$/ },
    tagVariable: 'CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS',
  },
};
