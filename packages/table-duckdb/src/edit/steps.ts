import { conform, identifier, type Params } from '@varve/engine';
import { VarveError } from '@varve/fs-core';
import { parseQuery, type Extras, type Relation, type SelectNode, type StoredRows } from '@varve/query';
import type { Assignment, SqlText } from '@varve/sql';
import { requireField } from '@varve/table-model';
import { FILE_COLUMN, ROW_COLUMN } from '../scan/readers.js';
import { assign, resolvePath, type Assigned } from './assignments.js';
import type { Edit, Target, WantedKeys } from './edit.js';
import { positionsIn, readPositions } from './positions.js';

/** The name under which a step's query finds the table's rows. */
export const TARGET = '__varve_target';
const ROW_IDS = [FILE_COLUMN, ROW_COLUMN];

export type Value = Pick<SqlText, 'text'> | 'default';

/** Puts a user's expression where nothing around it can change its meaning. */
export function enclosed({ text }: Pick<SqlText, 'text'>): string {
  return `(${text})`;
}

/** How the steps of a statement run its own SQL, which may name any table and use the caller's parameters. */
export interface StatementSql {
  readonly params: Params | undefined;
  /** Runs a query into a temporary table. */
  store(text: string, extras: Extras): Promise<StoredRows>;
  /** Runs a query, and gives its result as `uint32Chunks` does. */
  words(text: string, extras: Extras): Promise<AsyncIterable<Uint32Array[]>>;
  /** Runs `parse` on SQL that was put together from parts of the statement, and points a syntax error at its place. */
  parsing<T>(sql: string, parse: (sql: string) => Promise<T>): Promise<T>;
  /** Whether a query has named the table that is being edited. */
  readTarget(): boolean;
}

/** The three things that a statement can do to the rows that a FROM clause, with its WHERE, selects. */
export class Steps {
  readonly rowIds: string;

  /** `alias` is what those clauses call the table. */
  constructor(
    readonly edit: Edit,
    readonly sql: StatementSql,
    readonly alias: string,
    private readonly search?: WantedKeys,
    private readonly temporary = new Map<string, Relation | undefined>(),
  ) {
    this.rowIds = ROW_IDS.map((column) => `${identifier(alias)}.${column}`).join(', ');
  }

  /** The same steps, for clauses that need only the table's rows with these keys. */
  searching(search: WantedKeys | undefined): Steps {
    return new Steps(this.edit, this.sql, this.alias, search, this.temporary);
  }

  /** The syntax tree of a query that was put together from parts of the statement. */
  async parse(text: string): Promise<SelectNode> {
    const { node } = await this.sql.parsing(text, (sql) => parseQuery(this.edit.connection, sql));
    return node as SelectNode;
  }

  /** Runs a query, in which `TARGET` is `target`, into a temporary table that later queries may name. */
  async select(text: string, target: Target = this.#target()): Promise<StoredRows> {
    const rows = await this.sql.store(text, this.#extras(target));
    this.temporary.set(rows.table, undefined);
    return rows;
  }

  /** Runs SQL that is bound already into a temporary table that later queries may name, and returns that name. */
  async keep(rowsSql: string): Promise<string> {
    const table = this.edit.connection.uniqueName('rows');
    await this.edit.connection.run(`CREATE TEMP TABLE ${table} AS ${rowsSql}`, { phase: 'reading' });
    this.temporary.set(table, undefined);
    return table;
  }

  /** With `distinct`, the clause may select a row more than once. */
  async delete(
    from: string,
    { target = this.#target(), distinct }: { target?: Target; distinct?: boolean } = {},
  ): Promise<void> {
    const ids = ROW_IDS.map((column) => `${identifier(this.alias)}.${column}::UINTEGER`).join(', ');
    const rows = await this.sql.words(`SELECT ${distinct ? 'DISTINCT ' : ''}${ids} FROM ${from}`, this.#extras(target));
    this.edit.delete(target, await positionsIn(rows));
  }

  /** With `distinct`, the clause may select a row more than once, as long as it gets the same values each time. */
  async update(
    from: string,
    assignments: readonly { path: Assignment['path']; value: Value }[],
    { distinct = false } = {},
  ): Promise<void> {
    const { fields } = this.edit.schema;
    const paths = assignments.map(({ path }) => resolvePath(fields, this.alias, path));
    const items = [
      ...assignments.map(({ value }, at) => `${value === 'default' ? 'NULL' : enclosed(value)} AS __varve_new${at}`),
      ...fields.map(({ id, name }) => `${identifier(this.alias)}.${identifier(name)} AS __varve_old${id}`),
    ];
    const target = this.#target();
    const { table, columns } = await this.select(
      `SELECT ${distinct ? 'DISTINCT ' : ''}${items.join(', ')}, ${this.rowIds} FROM ${from}`,
      target,
    );
    const assigned = assignments.map(({ value }, at): Assigned => ({
      fields: paths[at]!,
      value: value === 'default' ? value : columns[at]!,
    }));
    const values = fields.map(
      (field) => `${assign(field, `__varve_old${field.id}`, assigned)} AS ${identifier(field.name)}`,
    );
    const rows = await readPositions(this.edit.connection, table);
    await this.edit.update(target, rows, `SELECT ${values.join(', ')} FROM ${table}`);
  }

  /** Without `names`, the values are in the table's order. */
  async insert(from: string, names: readonly string[] | undefined, values: readonly Value[]): Promise<void> {
    const { schema } = this.edit;
    const columns = (names?.map((name) => requireField(schema.fields, name)) ?? schema.fields).map(({ name }) => name);
    if (values.length !== columns.length) {
      const message = `${values.length} values were given for the table's ${columns.length} columns. Give one for each, or list the columns that you give.`;
      throw new VarveError('SCHEMA_MISMATCH', message);
    }
    const isGiven = (_: unknown, at: number): boolean => values[at] !== 'default';
    const items = values.flatMap((value, at) => (value === 'default' ? [] : `${enclosed(value)} AS __varve_new${at}`));
    const selected = await this.select(`SELECT ${[...items, 'NULL AS __varve_row_marker'].join(', ')} FROM ${from}`);
    const source = { sql: selected.sql, columns: selected.columns.slice(0, -1) };
    await this.edit.insert(
      conform(source, schema, { by: 'position', columns: columns.filter(isGiven) }, { rounding: true }),
    );
  }

  #extras(target: Target): Extras {
    return new Map([...this.temporary, [TARGET, target]]);
  }

  #target(): Target {
    return this.edit.target({ search: this.search });
  }
}
