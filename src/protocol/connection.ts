import type { Socket } from 'node:net';
import * as rpc from 'json-rpc-2.0';
import { messageOf, UserError } from '../core/model/errors';
import { JsonLines } from '../system/json-lines';

const REFUSED = 1;

/** The other side went away before it answered. */
export class Disconnected extends UserError {}

/** One end of a JSON-RPC connection, a message to a line. A refusal on one side is a `UserError` on the other. */
export class Connection {
  readonly closed: Promise<void>;
  private readonly peer: rpc.JSONRPCServerAndClient;

  constructor(
    private readonly socket: Socket,
    handle: (method: string, params: unknown) => unknown,
  ) {
    const quiet = { errorListener: () => undefined };
    const server = new rpc.JSONRPCServer(quiet);
    server.applyMiddleware(async (_next, { id = null, method, params }) => {
      try {
        return rpc.createJSONRPCSuccessResponse(id, (await handle(method, params)) ?? null);
      } catch (error) {
        return rpc.createJSONRPCErrorResponse(id, REFUSED, messageOf(error));
      }
    });
    const client = new rpc.JSONRPCClient((message) => {
      if (!socket.writable) throw new Error('it was closed');
      socket.write(`${JSON.stringify(message)}\n`);
    });
    this.peer = new rpc.JSONRPCServerAndClient(server, client, quiet);

    const close = () => this.close();
    const lines = new JsonLines({ row: (row) => void this.peer.receiveAndSend(row).catch(close), skipped: close });
    socket.on('data', (chunk: Buffer) => lines.push(chunk)).on('error', close);
    this.closed = new Promise((resolve) => {
      socket.once('close', () => {
        this.peer.rejectAllPendingRequests('it was closed');
        resolve();
      });
    });
  }

  async request<Result>(method: string, params: object): Promise<Result> {
    try {
      return (await this.peer.request(method, params)) as Result;
    } catch (error) {
      if (error instanceof rpc.JSONRPCErrorException && error.code === REFUSED) throw new UserError(error.message);
      throw new Disconnected(`The connection to the monitor was lost: ${messageOf(error)}.`);
    }
  }

  close(): void {
    this.socket.destroy();
  }
}
