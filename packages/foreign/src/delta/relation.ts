import { literal, sqlType, type Connection } from '@varve/engine';
import { mapParallel, throwIfAborted } from '@varve/fs-core';
import type { Relation } from '@varve/query';
import { readDeletedRows, type DeltaPlace, type DeltaSchema, type DeltaSnapshot } from '@varve/table-delta';
import { selectChosen, unionAll } from '@varve/table-duckdb';
import { EVERY_ROW, sumOf, type Field } from '@varve/table-model';
import { columnValue, storedColumn } from './columns.js';
import type { DeltaFile, DeltaFiles } from './data-files.js';
import { partitionValue } from './partition-values.js';
import { filesToRead } from './skipping.js';

const VECTORS_AT_ONCE = 16;

/** The live rows of one version of a Delta table. */
export function deltaRelation(dataFiles: DeltaFiles, place: DeltaPlace, snapshot: DeltaSnapshot): Relation {
  const { schema } = snapshot;
  return {
    columns: schema.fields.map(({ name, type, id }) => ({ name, type: sqlType(type), id })),

    async scan(connection, { filter = EVERY_ROW, columns }) {
      const wanted = new Set(schema.fields.filter(({ name }) => columns?.includes(name) ?? true));
      const inFiles = [...wanted].filter((field) => !schema.partitionFields.has(field));
      const files = await dataFiles.open(connection, place, filesToRead(snapshot, filter), schema.matchesById);
      const groups = groupFiles(files);
      const stored = new Map<DeltaFile, readonly string[]>();
      for (const group of groups) {
        const names = inFiles.flatMap((field) => storedColumn(group[0]!, field)?.storedName ?? []);
        for (const file of group) stored.set(file, names);
      }
      const paths = await dataFiles.fetch(connection, groups.flat(), (file) => stored.get(file)!);
      const selects: string[] = [];
      for (const group of groups) {
        const items = schema.fields.map((field, at) => `${valueOf(schema, group, field, wanted.has(field))} AS c${at}`);
        selects.push(await selectLive(connection, place, group, items.join(', '), paths.splice(0, group.length)));
      }
      const nothing = schema.fields.map(({ type }, at) => `NULL::${sqlType(type)} AS c${at}`);
      const filesPruned = snapshot.files.length - files.length;
      return {
        sql: selects.length > 0 ? unionAll(selects) : `SELECT ${nothing.join(', ')} WHERE false`,
        stats: { segmentsRead: 0, segmentsPruned: 0, filesRead: files.length, filesPruned },
      };
    },
  };
}

/** The files of a group hold their columns alike, and all or none have deleted rows. */
function groupFiles(files: readonly DeltaFile[]): DeltaFile[][] {
  const groups = new Map<string, DeltaFile[]>();
  for (const file of files.filter(({ rows }) => rows > 0)) {
    const key = `${!file.added.deletionVector} ${JSON.stringify([...(file.namesById ?? [])])} ${file.shape.signature}`;
    if (!groups.get(key)?.push(file)) groups.set(key, [file]);
  }
  return [...groups.values()];
}

function valueOf(schema: DeltaSchema, group: readonly DeltaFile[], field: Field, isWanted: boolean): string {
  const type = sqlType(field.type);
  if (isWanted && schema.partitionFields.has(field)) {
    const values = group
      .map(({ added }) => partitionValue(added, field))
      .map((text) => (text ? literal(text) : 'NULL'));
    if (values.every((value) => value === values[0])) return `CAST(${values[0]} AS ${type})`;
    return `CAST([${values.join(', ')}] AS ${type}[])[file.file_index::BIGINT + 1]`;
  }
  const layout = group[0]!;
  const column = isWanted ? storedColumn(layout, field) : undefined;
  if (!column) return `CAST(NULL AS ${type})`;
  return columnValue(layout, field, column, `file.f${layout.shape.columns.indexOf(column)}`);
}

async function selectLive(
  connection: Connection,
  place: DeltaPlace,
  group: readonly DeltaFile[],
  items: string,
  paths: readonly string[],
): Promise<string> {
  // Most writers leave NaN out of a footer's bounds, so DuckDB must not skip a row group for them.
  const total = sumOf(group, ({ rows }) => rows);
  const options = `hive_partitioning = false, can_have_nan = true, explicit_cardinality = ${total}`;
  // Columns are renamed, since one could hide DuckDB's `file_index` or `file_row_number`.
  const aliases = group[0]!.shape.columns.map((_, at) => `f${at}`).join(', ');
  const read = `read_parquet([${paths.map(literal).join(', ')}], ${options}) AS stored(${aliases})`;
  const reader = `(SELECT file_index, file_row_number, ${aliases} FROM ${read})`;
  if (!group[0]!.added.deletionVector) return `SELECT ${items} FROM ${reader} AS file`;
  const choices = await mapParallel(group, VECTORS_AT_ONCE, async (file) => {
    throwIfAborted(connection.call.signal);
    return { rows: file.rows, positions: await readDeletedRows(place, file.added.deletionVector!, file), keep: false };
  });
  return selectChosen(connection, { items, reader, where: '' }, choices);
}
