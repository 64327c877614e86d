import { readBatches, resultColumns, type Connection } from '@varve/engine';
import type { StoredRows } from '@varve/query';
import { Lexer, type StatementOf } from '@varve/sql';
import type { Committed, Draft, QualifiedName, WriteAttempt } from '@varve/table-core';
import type { EditOutcome, StatementSql } from '@varve/table-duckdb';
import { foldName } from '@varve/table-model';
import { Reads } from '../session/reads.js';
import type { Scope } from '../session/scope.js';
import type { ManagedTable } from '../tables/managed-table.js';
import type { StatementResult } from '../types/results.js';
import type { editRows } from '../writes/write-rows.js';
import { checkNumbers } from './integers.js';

type WriteStatement = StatementOf<'insert' | 'delete' | 'update' | 'merge'>;

/** One run of a statement that writes rows. */
export interface Run {
  readonly attempt: WriteAttempt;
  readonly connection: Connection;
  readonly reads: Reads;
  readonly sql: StatementSql;
}

/** Runs an INSERT, UPDATE, DELETE or MERGE until it commits. `report` tells what it did, and RETURNING's rows go with that. */
export async function runWriteStatement(
  statement: WriteStatement,
  scope: Scope,
  steps: {
    readonly commit: typeof editRows;
    prepare(table: ManagedTable, run: Run): Promise<EditOutcome>;
    report(committed: Committed): StatementResult;
  },
): Promise<StatementResult> {
  const { entry, table } = await scope.open(statement.table);
  let returned: StoredRows | undefined;
  const committed = await steps.commit(table, scope.call, async (attempt) => {
    const prepare = async (connection: Connection): Promise<Draft | undefined> => {
      const reads = new Reads(scope, entry, { table, base: attempt.base });
      const sql = inStatement(statement, entry, reads.forEdit(connection, table));
      const outcome = await steps.prepare(table, { attempt, connection, reads, sql });
      returned = outcome.returned;
      if (returned && scope.settings.integers === 'number') await checkNumbers(connection, returned.sql);
      return outcome.draft;
    };
    if (!statement.returning) return scope.withConnection(prepare);
    // The rows to return must outlast the commit, so each run takes the statement's own connection anew.
    await scope.close();
    return prepare(await scope.connection()).catch(async (error: unknown) =>
      Promise.reject(await scope.explain(error)),
    );
  });
  if (!returned) return steps.report(committed);
  const connection = await scope.connection();
  const result = await connection.run(returned.sql);
  return { ...steps.report(committed), columns: resultColumns(result), batches: readBatches(connection, result) };
}

/** Makes each query that is put together from the statement's parts see its WITH clause, and understand `db.t.column`. */
function inStatement({ ctes, alias }: WriteStatement, name: QualifiedName, sql: StatementSql): StatementSql {
  const spelt = (text: string): string => (alias === undefined ? withoutDatabase(text, name) : text);
  const complete = (text: string): string => spelt(ctes ? `${ctes.text} ${text}` : text);
  return {
    ...sql,
    store: (text, extras) => sql.store(complete(text), extras),
    words: (text, extras) => sql.words(complete(text), extras),
    parsing: (text, parse) => sql.parsing(spelt(text), parse),
  };
}

/** Takes `db.` from each `db.t.column`, since the steps of an edit know the table by its own name alone. */
function withoutDatabase(text: string, { database, name }: QualifiedName): string {
  if (!foldName(text).includes(foldName(database))) return text;
  const tokens: { word: string; start: number }[] = [];
  for (const lexer = new Lexer(text); lexer.next();) {
    const typed = text.slice(lexer.start, lexer.end);
    const word = lexer.kind === 'quoted' ? typed.slice(1, -1).replaceAll('""', '"') : typed;
    tokens.push({ word: foldName(word), start: lexer.start });
  }
  const wanted = [foldName(database), '.', foldName(name), '.'];
  return tokens.reduceRight((result, { start }, at) => {
    const isQualified = tokens[at - 1]?.word !== '.' && wanted.every((word, step) => tokens[at + step]?.word === word);
    return isQualified ? result.slice(0, start) + result.slice(tokens[at + 2]!.start) : result;
  }, text);
}
