import { randomUUID } from 'node:crypto';
import { isIntegerType, literal } from '@varve/engine';
import { Lexer } from '@varve/sql';
import type { Expression } from './tree.js';

// The tree of a long IN list costs several times as much as running it. So a list of plain constants is folded into one
// string before the parser sees it, and unfolded wherever the tree becomes text again.

type Constant = Extract<Expression, { class: 'CONSTANT' }>;

const LEAST_FOLDED = 500;
/** Starts a folded list. No query can hold it, so no string is ever taken for one. */
const MARK = `list ${randomUUID()} `;
const FOLDED = new RegExp(`'${MARK}([\\w-]*)'`, 'g');
const PLAIN = /^('|-?(0|[1-9]\d*)$)/;

export function foldLists(text: string): string {
  // The IN of a PIVOT names columns.
  if (text.length < 2 * LEAST_FOLDED || /pivot/i.test(text)) return text;
  const lexer = new Lexer(text);
  let [folded, copied] = ['', 0];
  for (let before = ''; lexer.next(); before = tokenOf(lexer)) {
    if (before.toLowerCase() !== 'in' || tokenOf(lexer) !== '(') continue;
    const start = lexer.end;
    const items = plainItems(lexer);
    if (items.length < LEAST_FOLDED || tokenOf(lexer) !== ')') continue;
    folded += `${text.slice(copied, start)}'${MARK}${encode(items.join(', '))}'`;
    copied = lexer.start;
  }
  return folded + text.slice(copied);
}

export function unfoldLists(text: string): string {
  return text.replace(FOLDED, (_, encoded: string) => decode(encoded));
}

/** The items that follow an IN in the tree, one for each that was written. */
export function listedItems(items: readonly Expression[]): readonly Expression[] {
  const [first] = items;
  return isFolded(first) ? itemsIn(first).map((item) => ({ ...first, literal: item })) : items;
}

/** What unfolds to a SELECT of a folded list's items, if they are all plainly values of `type`. */
export function asSubquery(list: Expression, type = ''): Expression | undefined {
  const isText = type === 'VARCHAR';
  if (!isFolded(list) || !(isText || isIntegerType(type))) return undefined;
  const items = itemsIn(list);
  // No number of 18 digits is too large for a BIGINT.
  if (!items.every(({ kind, text }) => (isText ? kind === 'STRING' : kind === 'INTEGER' && text.length <= 18)))
    return undefined;
  const texts = items.map(({ text }) => text);
  const json = isText ? JSON.stringify(texts) : `[${texts.join()}]`;
  const select = `SELECT unnest(from_json(${literal(json)}, '["${isText ? 'VARCHAR' : 'BIGINT'}"]'))`;
  return { ...list, literal: { kind: 'STRING', text: MARK + encode(select) } };
}

function isFolded(item: Expression | undefined): item is Constant {
  return item?.class === 'CONSTANT' && item.literal.text.startsWith(MARK);
}

function itemsIn(list: Constant): Constant['literal'][] {
  return plainItems(new Lexer(decode(list.literal.text.slice(MARK.length)))).map((item) =>
    item.startsWith("'")
      ? { kind: 'STRING', text: item.slice(1, -1).replaceAll("''", "'") }
      : { kind: 'INTEGER', text: item },
  );
}

/** Reads strings and whole numbers for as long as commas join them, and stops on the token after the last. */
function plainItems(lexer: Lexer): string[] {
  const items: string[] = [];
  while (lexer.next()) {
    const { start } = lexer;
    if (tokenOf(lexer) === '-') lexer.next();
    const item = lexer.text.slice(start, lexer.end);
    if (!PLAIN.test(item)) return [];
    items.push(item);
    if (!lexer.next() || tokenOf(lexer) !== ',') break;
  }
  return items;
}

function tokenOf({ text, start, end }: Lexer): string {
  return text.slice(start, end);
}

function encode(text: string): string {
  return Buffer.from(text).toString('base64url');
}

function decode(encoded: string): string {
  return Buffer.from(encoded, 'base64url').toString();
}
