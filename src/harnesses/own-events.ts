// The events that any harness can append to $STALLWATCH_EVENTS.
import * as z from 'zod/mini';
import type { Emit, Event } from '../core/model/events';
import { FAILURE_KINDS, kindOfStatus } from '../core/model/failure';
import { quote } from '../core/model/text';
import type { Format, Reading, RowReader } from './adapter';
import { DESCRIPTORS } from './descriptors';
import { readWith } from './rows';
import { bareName, fieldOf, looseAmount, looseFlag, looseText, looseTime, spelt } from '../core/model/spelling';

const TYPES = [
  ...['turn-start', 'turn-end', 'request-start', 'request-end', 'tool-start', 'tool-end'],
  ...['progress', 'heartbeat', 'usage', 'retry', 'needs-you', 'failure'],
] as const;
const BY_NAME = new Map<string, string>(
  TYPES.flatMap((type) => [[type, type] as const, [bareName(type), type] as const]),
);

const at = z.optional(looseTime);
const text = z.optional(looseText);
const amount = z._default(looseAmount, 0);
const anything = z.optional(z.unknown());

const plainSchema = spelt({ at });
const turnSchema = spelt({ at, human: z._default(looseFlag, true) });
const toolStartSchema = spelt({ at, id: text, name: text, input: anything });
const toolEndSchema = spelt({ at, id: text, output: anything, error: anything });
const usageSchema = spelt({
  at,
  id: text,
  model: text,
  input: amount,
  output: amount,
  cacheRead: amount,
  cacheWrite: amount,
});
const retrySchema = spelt({ at, inMs: amount });
const failureSchema = spelt({
  at,
  kind: z.catch(text, undefined),
  status: z.catch(z.nullish(looseAmount), null),
  resetsAt: z.catch(z.nullish(looseTime), null),
});
const waitSchema = spelt({ at, reason: text });

function typeOf(row: unknown): string | undefined {
  const type = fieldOf(row, 'type');
  return typeof type === 'string' ? (BY_NAME.get(type) ?? BY_NAME.get(bareName(type))) : undefined;
}

export const ownEvents: Format = {
  name: 'events',
  recognises: (row) => typeOf(row) !== undefined,
  createReader: () => new EventReader(),
};

class EventReader implements RowReader {
  /** Whether the harness has said that it is in a turn. Undefined while it has not spoken of turns. */
  private inTurn: boolean | undefined;
  private working = false;
  /** Nothing has been tried since a failure, so what ends now is only the failed turn being closed. */
  private failed = false;
  private readonly open = new Set<string>();

  /** A harness that never speaks of turns is in one from its first work. For one that does, work between turns opens none that lasts. */
  private keepTurns(event: Event, emit: Emit): void {
    const { type, at } = event;
    if (this.inTurn === undefined && !this.working && (type === 'progress' || type === 'retry')) {
      emit({ type: 'turn-start', human: false, at });
    }
    if (this.failed && type === 'request-end') return;
    this.working ||= !['heartbeat', 'usage', 'needs-you'].includes(type);
    // A turn that ends with no failure has succeeded.
    if (type === 'turn-end' && !this.failed) emit({ type: 'answer', at });
    if (type === 'failure' || type === 'turn-start' || type === 'request-start') this.failed = type === 'failure';
    emit(event);
    if (type === 'failure') {
      this.inTurn &&= false;
      this.open.clear();
    } else if (type === 'turn-start' || type === 'turn-end') {
      this.inTurn = type === 'turn-start';
      this.open.clear();
    } else if (this.inTurn === false) {
      if (event.type === 'tool-start') this.open.add(event.id);
      if (event.type === 'tool-end') this.open.delete(event.id);
      if ((type === 'tool-end' || type === 'request-end') && this.open.size === 0) emit({ type: 'turn-end', at });
    }
  }

  read(row: unknown, emitEvent: Emit, now: number): Reading {
    const emit = (event: Event) => this.keepTurns(event, emitEvent);
    const type = typeOf(row);
    switch (type) {
      case 'turn-start':
        return readWith(turnSchema, row, ({ at = now, human }) => emit({ type, at, human }));
      case 'turn-end':
      case 'request-start':
      case 'request-end':
      case 'progress':
      case 'heartbeat':
        return readWith(plainSchema, row, ({ at = now }) => emit({ type, at }));
      case 'tool-start':
        return readWith(toolStartSchema, row, ({ at = now, id = '', name = 'tool', input }) =>
          emit({ type, at, id, name, input, waits: DESCRIPTORS.some(({ waitingTools }) => waitingTools?.test(name)) }),
        );
      case 'tool-end':
        return readWith(toolEndSchema, row, ({ at = now, id = '', output, error }) => {
          const failed = looseFlag.safeParse(error).data;
          // An error given in words is part of the result.
          emit({
            type,
            at,
            id,
            output: failed === undefined && error ? [output, error] : output,
            error: failed ?? !!error,
          });
        });
      case 'usage':
        return readWith(usageSchema, row, ({ at = now, id, model, ...tokens }) =>
          emit({ type, at, id, model, tokens }),
        );
      case 'retry':
        return readWith(retrySchema, row, ({ at = now, inMs }) => emit({ type, at, inMs }));
      case 'needs-you':
        return readWith(waitSchema, row, ({ at = now, reason = '' }) => emit({ type, at, reason }));
      case 'failure':
        return readWith(failureSchema, row, ({ at = now, kind: given = '', status: code, resetsAt = null }) => {
          const status = code && code >= 100 && code < 600 ? code : null;
          // Any other word might be an error's text.
          const named = FAILURE_KINDS.find((kind) => bareName(kind) === bareName(given));
          emit({
            type,
            at,
            kind: named ?? (status && status >= 400 ? kindOfStatus(status) : 'other'),
            status,
            resetsAt,
          });
        });
      default: {
        const given = fieldOf(row, 'type');
        return { bad: given === undefined ? 'it has no "type"' : `its "type", ${quote(given)}, is not an event` };
      }
    }
  }
}
