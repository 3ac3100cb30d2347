// A harness with every kind of descendant that gets away from other supervisors. Each writes its pid to `pids`.

const KINDS = {
  plain: `start(SLEEP)`,
  'ignoring TERM': `start(DEAF)`,
  'in its own session': `start(SLEEP, { detached: true })`,
  'deaf, in its own session': `start(DEAF, { detached: true })`,
  'double-forked': `start(orphan(SLEEP))`,
  daemonised: `start(orphan(DEAF), { detached: true })`,
  suspended: `start('echo $$ >> pids; kill -STOP $$; exec sleep 1000', { detached: true })`,
};
const CLEARED = `start(orphan(DEAF), { detached: true, env: { PATH: process.env.PATH } })`;

/** `cleared` adds a daemon with an empty environment, which only Linux's marker finds. */
export function escapers(cleared) {
  const starts = [...Object.values(KINDS), ...(cleared ? [CLEARED] : [])];
  const script = `
    const SLEEP = 'echo $$ >> pids; exec sleep 1000';
    const DEAF = 'trap "" TERM; ' + SLEEP;
    const orphan = (script) => "sh -c '" + script + "' &";
    const start = (script, options) => spawn('sh', ['-c', script], { stdio: 'ignore', ...options });
    ${starts.join(';\n')};
    process.on('SIGTERM', () => start(orphan(DEAF), { detached: true }).on('exit', () => process.exit(0)));
    stay();`;
  return { script, count: starts.length };
}
