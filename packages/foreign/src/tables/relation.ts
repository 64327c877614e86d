import { identifier, literal, raise, sqlType, type LocalFiles } from '@varve/engine';
import type { FileSystem } from '@varve/fs-core';
import type { Relation } from '@varve/query';
import { unionAll } from '@varve/table-duckdb';
import { compileFilter, sumOf, type Filter, type Schema } from '@varve/table-model';
import { boundsOfValue } from '../files/folders.js';
import type { FileColumn } from '../files/shapes.js';
import type { ForeignColumn } from '../model/types.js';
import type { FileGroup } from './binding.js';
import type { ForeignFile } from './survey.js';

/** The files as one relation. `columns` have types that hold all their values. */
export function foreignRelation(
  localFiles: LocalFiles,
  fs: FileSystem,
  columns: readonly ForeignColumn[],
  allGroups: readonly FileGroup[],
): Relation {
  const hasFolders = allGroups.some(({ files }) => files.some(({ folders }) => folders.size > 0));
  return {
    columns: columns.map(({ name, type }, index) => ({ name, type: sqlType(type), id: index + 1 })),
    savesBy: { filter: hasFolders, columns: fs.localPath('') === undefined },

    async scan(connection, request) {
      const groups = request.filter ? prune(columns, allGroups, request.filter) : allGroups;
      const wanted = request.columns && new Set(request.columns);
      const requests = groups.flatMap(({ files, sources }) => {
        const read = sources.flatMap((source, index) =>
          source && wanted?.has(columns[index]!.name) !== false ? source.storedName : [],
        );
        return files.map(({ info }) => ({ ...info, columns: read }));
      });
      const paths = await localFiles.fetch(connection, fs, requests);
      const selects = groups.map((group) => selectFrom(columns, group, paths.splice(0, group.files.length)));
      const nothing = columns.map(({ type }, index) => `NULL::${sqlType(type)} AS c${index}`);
      const filesPruned = sumOf(allGroups, ({ files }) => files.length) - requests.length;
      return {
        sql: selects.length > 0 ? unionAll(selects) : `SELECT ${nothing.join(', ')} WHERE false`,
        stats: { segmentsRead: 0, segmentsPruned: 0, filesRead: requests.length, filesPruned },
      };
    },
  };
}

/** Leaves out the files whose folders show that no row of theirs passes. */
function prune(columns: readonly ForeignColumn[], groups: readonly FileGroup[], filter: Filter): FileGroup[] {
  const fields = columns.map(({ name, type }, index) => ({
    id: index + 1,
    name,
    physicalName: name,
    type,
    nullable: true,
  }));
  const judge = compileFilter(filter, { id: 0, fields, partitionBy: [] } as Schema);
  const mayPass = ({ folders }: ForeignFile, { sources }: FileGroup): boolean =>
    judge(1, ({ id, name, type }) => (sources[id - 1] ? undefined : boundsOfValue(type, folders.get(name) ?? null))) !==
    'none';
  return groups
    .map((group) => ({ ...group, files: group.files.filter((file) => mayPass(file, group)) }))
    .filter(({ files }) => files.length > 0);
}

function selectFrom(columns: readonly ForeignColumn[], group: FileGroup, paths: readonly string[]): string {
  // Going by name is safer, should a local file be replaced just now. But a column could hide DuckDB's `file_index`.
  const stored = group.shape.columns;
  const renamed = stored.some(({ engineName }) => engineName.toLowerCase() === 'file_index');
  const reference = (source: FileColumn): string =>
    `f.${renamed ? `f${stored.indexOf(source)}` : identifier(source.engineName)}`;
  const values = columns.map(({ name, type }, index) => {
    const source = group.sources[index];
    const isBareText = type.kind === 'string' && source?.type?.kind === 'binary';
    const value = source ? reference(source) : ofEachFile(group.files.map(({ folders }) => folders.get(name) ?? null));
    return `CAST(${isBareText ? decoded(value, name, group.files) : value} AS ${sqlType(type)}) AS c${index}`;
  });
  // Most writers leave NaN out of a footer's bounds, so DuckDB must not skip a row group for them.
  const read = `read_parquet([${paths.map(literal).join(', ')}], hive_partitioning = false, can_have_nan = true)`;
  const aliases = renamed ? `(${stored.map((_, position) => `f${position}`).join(', ')})` : '';
  return `SELECT ${values.join(', ')} FROM ${read} AS f${aliases}`;
}

function decoded(bytes: string, column: string, files: readonly ForeignFile[]): string {
  const before = literal(`Column "${column}" holds bytes that are not UTF-8 in `);
  const message = `${before} || ${ofEachFile(files.map(({ url }) => url))} || '. Declare it as BINARY.'`;
  return `coalesce(try(decode(${bytes})), CASE WHEN ${bytes} IS NOT NULL THEN ${raise('BAD_VALUE', message)} END)`;
}

/** The one of `values` that belongs to the file which the row is from. */
function ofEachFile(values: readonly (string | null)[]): string {
  const spell = (value: string | null): string => (value === null ? 'NULL' : literal(value));
  if (values.every((value) => value === values[0])) return spell(values[0]!);
  return `[${values.map(spell).join(', ')}][f.file_index::BIGINT + 1]`;
}
