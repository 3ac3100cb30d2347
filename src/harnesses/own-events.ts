// The events that any harness can append to $STALLWATCH_EVENTS.
import * as z from 'zod/mini';
import type { Event } from '../core/events';
import { quote } from '../core/text';
import { type Emit, type Format, type Reading, readWith, type RowReader } from './harness';
import { bareName, fieldOf, looseAmount, looseFlag, looseText, looseTime, spelt } from './spelling';

const TYPES = [
  ...['turn-start', 'turn-end', 'request-start', 'request-end', 'tool-start', 'tool-end'],
  ...['progress', 'heartbeat', 'usage', 'retry', 'needs-you'],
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
const usageSchema = spelt({ at, id: text, input: amount, output: amount, cacheRead: amount, cacheWrite: amount });
const retrySchema = spelt({ at, inMs: amount });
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
  /** A harness that never speaks of turns is in one from its first progress. */
  private turnKnown = false;

  read(row: unknown, emitEvent: Emit, now: number): Reading {
    const emit = (event: Event) => {
      if (!this.turnKnown && (event.type === 'progress' || event.type === 'retry')) {
        emitEvent({ type: 'turn-start', human: false, at: event.at });
      }
      this.turnKnown ||= !['heartbeat', 'usage', 'needs-you'].includes(event.type);
      emitEvent(event);
    };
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
          emit({ type, at, id, name, input }),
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
        return readWith(usageSchema, row, ({ at = now, id, ...tokens }) => emit({ type, at, id, tokens }));
      case 'retry':
        return readWith(retrySchema, row, ({ at = now, inMs }) => emit({ type, at, inMs }));
      case 'needs-you':
        return readWith(waitSchema, row, ({ at = now, reason = '' }) => emit({ type, at, reason }));
      default: {
        const given = fieldOf(row, 'type');
        return { bad: given === undefined ? 'it has no "type"' : `its "type", ${quote(given)}, is not an event` };
      }
    }
  }
}
