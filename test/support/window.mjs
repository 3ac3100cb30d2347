// A client that watches as an editor's window does.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { Connection } from '../../src/protocol/connection.ts';
import { until } from './until.mjs';

export const { version } = JSON.parse(fs.readFileSync(new URL('../../package.json', import.meta.url)));

export async function openWindow(box, { folders = [box.project], traces = [], focused = false } = {}) {
  await box.ok(['status']);
  const socket = net.connect(`${box.state}/monitor/${fs.readdirSync(`${box.state}/monitor`)[0]}/socket`);
  await once(socket, 'connect');
  const window = { snapshot: null, notices: [] };
  const connection = new Connection(
    socket,
    (method, params) => void (method === 'notice' ? window.notices.push(params) : (window.snapshot = params)),
  );
  window.request = (method, params) => connection.request(method, params);
  window.close = () => connection.close();
  window.sees = (wanted) =>
    until(
      () => window.snapshot?.runs.find(wanted),
      () => `${wanted} in ${JSON.stringify(window.snapshot)}`,
    );
  await window.request('hello', { pid: process.pid });
  await window.request('focus', { focused });
  await window.request('watch', { folders, traces, window: true });
  return window;
}
