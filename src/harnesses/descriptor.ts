// What is known of a harness without reading anything. It is plain data, so that `run` and the editor load no adapter.

/** Fits a command line if its first argument or any one matches, unless the arguments, joined by spaces, match `unless`. */
export interface ArgumentRule {
  first?: RegExp;
  any?: RegExp;
  unless?: RegExp;
}

export interface Descriptor {
  /** Its command, its folder here, and its `harness` in records. */
  name: string;
  title: string;
  /** The names of its programs and scripts, without extension. */
  programs: RegExp;
  /** With these arguments it is no agent. */
  chores?: ArgumentRule;
  /** With these it takes one prompt and exits. */
  headless?: ArgumentRule;
  /** With these it goes on with an earlier session, whose rows are not this run's. */
  resuming?: ArgumentRule;
  /** The arguments before a task, which make it work with no terminal. */
  taskArguments?: string[];
  /** The arguments that resume a session, with `{session}` for its id. */
  resumeArguments?: string[];
  /** How long it needs between TERM and KILL, where the default is too short. */
  grace?: number;
  /** The variables in which it gives its tools its own pid and their session's id. `isMark` must know each. */
  marks?: {
    pid?: string;
    session?: string;
    /** One that says only that a process is some such harness's tool. */
    flag?: string;
  };
  /** Its tools that only wait, so that repeating one is no loop. */
  waitingTools?: RegExp;
  /** It keeps no transcript, and so has no adapter. */
  unreadable?: true;
  /** In a terminal, it can ask for approval without writing that down. */
  asksUnseen?: true;
  /** Its sessions are matched by folder and time, so two in one folder cannot be told apart. */
  matchedByFolder?: true;
  /** It retitles itself as it starts, after which its arguments cannot be read. */
  hidesArguments?: true;
  /** With no HTTPS_PROXY it sends HTTPS through HTTP_PROXY, which curl does not. */
  httpProxyForAll?: true;
  /** Its work can be in a server that several sessions share. Its folder then has a `host.ts`. */
  host?: HostRules;
}

/** The first rule that fits, in this order, gives a command line its role. */
export interface HostRules {
  /** For `doctor`: what works in the server, how a session is ended there, and the version that this was tried with. */
  known: string;
  /** A server that only its parent talks to. */
  privateServer?: ArgumentRule;
  /** A server that any client may use, whoever started it. */
  server: ArgumentRule;
  /** A command to a server, which is no run, and no part of the server. */
  errand?: ArgumentRule;
  /** A server's helper. */
  part?: ArgumentRule;
  /** It hands a task to the server, and returns at once. */
  launcher?: ArgumentRule;
  /** It shows work that a server does. */
  client?: ArgumentRule;
  /** It is a client unless the host finds that it `worksAlone`. */
  maybeClient?: ArgumentRule;
  /** A client that shows the session that it names, and never begins one. */
  viewer?: ArgumentRule;
  /** A client begins a session as it starts, and not only at its first prompt. */
  beginsAtStart?: true;
  /** A session's tools have their own client's environment, and not the server's. */
  toolsInheritClient?: true;
  /** The option by which a client works in a folder other than its own. */
  folderOption?: RegExp;
  /** Without that option, such a client works in the server's folder. */
  inServersFolder?: ArgumentRule;
  /** Variables that make a client work alone. */
  privateEnv?: Record<string, string>;
  /** A launcher's value of this variable, a UUID, comes back in its session's `launchedBy` and reaches no other. */
  tagVariable?: string;
}

export function fitsRule({ first, any, unless }: ArgumentRule = {}, args: string[]): boolean {
  const found = !!first?.test(args[0] ?? '') || args.some((arg) => any?.test(arg));
  return found && !unless?.test(args.join(' '));
}
