import { type Account, ACCOUNT_FORMAT, accountSchema } from '../core/model/account';
import { replaceFile } from '../system/files';
import { upgradeAccount } from './format-1';
import { readStored } from './formats';
import { runFile } from './paths';

const FORMAT = { version: ACCOUNT_FORMAT, schema: accountSchema, upgrades: { 1: upgradeAccount } };

export function writeAccount(id: string, account: Account): void {
  replaceFile(runFile(id, 'account'), JSON.stringify(account));
}

export function readAccount(id: string): Account | null {
  return readStored(runFile(id, 'account'), FORMAT);
}
