// Calls to Codex's app server: one JSON message a WebSocket frame, over a Unix socket.
import { once } from 'node:events';
import { connect } from 'node:net';
import WebSocket from 'ws';
import * as z from 'zod/mini';
import { codeOf, messageOf } from '../../core/model/errors';
import { attempt, realPath } from '../../system/files';
import { CALL_LIMIT, noAnswer, unknownAnswer } from '../host-calls';

const replySchema = z.object({
  id: z.number(),
  /** Only the server's own requests have one, and their ids are not ours. */
  method: z.optional(z.never()),
  result: z.optional(z.unknown()),
  error: z.optional(z.object({ message: z.string() })),
});
type Reply = z.infer<typeof replySchema>;

/** The server understood a call, or its name, and said no. */
export class Refusal extends Error {}

export class Connection {
  private lastId = 0;
  private readonly waiting = new Map<number, (reply: Reply | Error) => void>();

  private constructor(private readonly socket: WebSocket) {
    socket.on('message', (frame: Buffer) => {
      const reply = attempt(() => replySchema.parse(JSON.parse(frame.toString())));
      if (reply) this.waiting.get(reply.id)?.(reply);
    });
    // An error is followed by a close.
    socket.on('error', () => undefined);
    socket.on('close', () => {
      for (const answer of this.waiting.values()) answer(new Error('its server closed the connection'));
    });
  }

  /** Null if nothing listens there. From now on, the server names us in the User-Agent of its model requests. */
  static async open(path: string): Promise<Connection | null> {
    // The link's own path can be too long for a socket's address.
    const createConnection = () => connect(realPath(path));
    const connection = new Connection(new WebSocket('ws://localhost/', { createConnection, perMessageDeflate: false }));
    try {
      await once(connection.socket, 'open', { signal: AbortSignal.timeout(CALL_LIMIT) });
    } catch (error) {
      connection.close();
      if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ECONNREFUSED') return null;
      if (codeOf(error) === 'ABORT_ERR') throw noAnswer();
      throw new Error(`its server took no connection: ${messageOf(error)}`, { cause: error });
    }
    try {
      const hello = { clientInfo: { name: 'stallwatch', version: '1' }, capabilities: { experimentalApi: true } };
      await connection.call('initialize', hello, z.unknown());
    } catch (error) {
      connection.close();
      throw error;
    }
    connection.socket.send(JSON.stringify({ method: 'initialized' }));
    return connection;
  }

  async call<Result>(method: string, params: object, schema: z.ZodMiniType<Result>): Promise<Result> {
    const id = ++this.lastId;
    let timer: NodeJS.Timeout | undefined;
    const reply = await new Promise<Reply | Error>((answer) => {
      this.waiting.set(id, answer);
      timer = setTimeout(() => answer(noAnswer()), CALL_LIMIT);
      this.socket.send(JSON.stringify({ id, method, params }), (error) => {
        if (error) answer(new Error('its server closed the connection'));
      });
    });
    clearTimeout(timer);
    this.waiting.delete(id);
    if (reply instanceof Error) throw reply;
    if (reply.error?.message.includes('unknown variant')) {
      throw new Refusal(`its server is of an unknown version: it has no ${method}`);
    }
    if (reply.error) throw new Refusal(`its server refused ${method}: ${reply.error.message.slice(0, 200)}`);
    const result = schema.safeParse(reply.result);
    if (!result.success) throw unknownAnswer(method);
    return result.data;
  }

  close(): void {
    this.socket.terminate();
  }
}
