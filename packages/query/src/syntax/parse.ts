import { literal, type Connection } from '@varve/engine';
import { VarveError } from '@varve/fs-core';
import { LosslessNumber, parse, stringify } from 'lossless-json';
import { LRUCache } from 'lru-cache';
import { foldLists, unfoldLists } from './long-lists.js';
import { repairsFor, type Insertion } from './repairs.js';
import { selectNode, type Expression, type QueryNode } from './tree.js';

/** A syntax error in a query. The caller, who knows where the text came from, shows the place. */
export class QuerySyntaxError extends VarveError {
  /** `offset` is an index into the text that was given. */
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super('SYNTAX_ERROR', message);
  }
}

export interface ParsedQuery {
  /** The text that the tree stands for, which may differ a little from the one given. */
  readonly text: string;
  /** The caller may change it. */
  readonly node: QueryNode;
}

type Serialized =
  | { error: false; statements: { node: QueryNode }[] }
  | { error: true; error_type: string; error_message: string; position?: string };

/** Finds at least each number that `readNumber` keeps as text. Most trees have none, and then JSON's own parser will do. */
const INEXACT_NUMBER = /\d[.eE]|\d{16}/;

/** Programs send the same queries again and again, so the parser's latest answers are kept. Sizes are in characters. */
const answers = new LRUCache<string, readonly string[]>({
  max: 512,
  maxEntrySize: 32 * 1024,
  sizeCalculation: (texts, question) => texts.reduce((size, text) => size + text.length, question.length),
});

/** The question holds its input as a constant, since DuckDB plans a statement with a parameter twice. */
async function askParser(connection: Connection, question: string): Promise<readonly string[]> {
  const texts =
    answers.get(question) ??
    (await connection.rows<{ text: string }>(`SELECT ${question} AS text`)).map(({ text }) => text);
  answers.set(question, texts);
  return texts;
}

/** Parses one query, and refuses every other statement. */
export async function parseQuery(connection: Connection, given: string): Promise<ParsedQuery> {
  const nul = given.indexOf('\0');
  if (nul >= 0) throw new QuerySyntaxError('SQL cannot hold a NUL character. Write chr(0), or use a parameter.', nul);
  const repairs = repairsFor(given);
  const text = insert(given, repairs);
  const folded = foldLists(text);
  let tree = await treeOf(connection, folded);
  // An error must point into the text as it was given.
  if (tree.error && folded !== text) tree = await treeOf(connection, text);
  if (!tree.error) {
    if (tree.statements.length === 1) return { text, node: tree.statements[0]!.node };
    throw new VarveError('INVALID_ARGUMENT', `Expected one query, but found ${tree.statements.length}. Give one.`);
  }
  if (tree.error_message.startsWith('Only SELECT')) {
    throw new VarveError('UNSUPPORTED', 'Only a query can stand here. Write one that starts with SELECT or FROM.');
  }
  const message = tree.error_message.replace(/^./, (letter) => letter.toUpperCase()).replace(/[.!]?$/, '.');
  if (tree.position === undefined) throw new VarveError('SYNTAX_ERROR', message);
  const offset = Buffer.from(text).toString('utf8', 0, Number(tree.position)).length;
  throw new QuerySyntaxError(message, offsetBefore(repairs, offset));
}

async function treeOf(connection: Connection, text: string): Promise<Serialized> {
  const [json] = await askParser(connection, `json_serialize_sql(${literal(text)})`);
  return (INEXACT_NUMBER.test(json!) ? parse(json!, null, readNumber) : JSON.parse(json!)) as Serialized;
}

/** The text of a query. `parseQuery` gives the same tree for it. */
export async function deparseQuery(connection: Connection, node: QueryNode): Promise<string> {
  const [text] = await deparse(connection, [node]);
  return text!;
}

/** The text of each expression, without its alias. */
export async function deparseExpressions(
  connection: Connection,
  expressions: readonly Expression[],
): Promise<string[]> {
  if (expressions.length === 0) return [];
  const selects = expressions.map((expression) => selectNode([{ ...expression, alias: '' }]));
  return (await deparse(connection, selects)).map((text) => `(${text.slice('SELECT '.length)})`);
}

async function deparse(connection: Connection, nodes: readonly QueryNode[]): Promise<readonly string[]> {
  const trees = nodes.map((node) => stringify({ error: false, statements: [{ node }] })!).join('\n');
  const question = `json_deserialize_sql(unnest(string_split(${literal(trees)}, chr(10))))`;
  return (await askParser(connection, question)).map(unfoldLists);
}

/** Any number that JavaScript might print differently stays as it was written. */
function readNumber(text: string): number | LosslessNumber {
  return /^-?\d{1,15}$/.test(text) ? Number(text) : new LosslessNumber(text);
}

function insert(text: string, insertions: readonly Insertion[]): string {
  const pieces = insertions.map(({ at, text: added }, index) => text.slice(insertions[index - 1]?.at, at) + added);
  return pieces.join('') + text.slice(insertions.at(-1)?.at);
}

function offsetBefore(insertions: readonly Insertion[], offset: number): number {
  return insertions.reduce(
    (at, insertion) => at - Math.min(insertion.text.length, Math.max(0, at - insertion.at)),
    offset,
  );
}
