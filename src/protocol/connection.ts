import type { Socket } from 'node:net';
import { createMessageConnection, type MessageConnection, ResponseError } from 'vscode-jsonrpc/node';
import { SocketMessageReader, SocketMessageWriter } from 'vscode-jsonrpc/node';
import { messageOf, UserError } from '../core/errors';

const REFUSED = 1;

/** The other side went away before it answered. */
export class Disconnected extends UserError {}

/** One end of a JSON-RPC connection. A refusal on one side is a `UserError` on the other. */
export class Connection {
  readonly closed: Promise<void>;
  private readonly rpc: MessageConnection;

  constructor(
    private readonly socket: Socket,
    handle: (method: string, params: unknown) => unknown,
  ) {
    this.rpc = createMessageConnection(new SocketMessageReader(socket), new SocketMessageWriter(socket));
    this.rpc.onRequest(async (method, params) => {
      try {
        return (await handle(method, params)) ?? null;
      } catch (error) {
        return new ResponseError(REFUSED, messageOf(error));
      }
    });
    this.rpc.listen();
    this.closed = new Promise((resolve) => {
      socket.once('close', () => {
        // The library hands over one message a turn, and an answer may have come with the close.
        setTimeout(() => this.rpc.dispose(), 20).unref();
        resolve();
      });
    });
  }

  async request<Result>(method: string, params: object): Promise<Result> {
    try {
      if (!this.socket.writable) throw new Error('the socket is closed');
      return await this.rpc.sendRequest<Result>(method, params);
    } catch (error) {
      if (error instanceof ResponseError && error.code === REFUSED) throw new UserError(error.message);
      throw new Disconnected(`The connection was lost: ${messageOf(error)}`);
    }
  }

  close(): void {
    this.socket.destroy();
  }
}
