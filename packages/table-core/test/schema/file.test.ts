import { existsSync, readFileSync } from 'node:fs';
import { decodeThrift, encodeThrift, systemRuntime } from '@varve/fs-core';
import { memoryBackend } from '@varve/fs-memory';
import { fuzz } from '@varve/test-harness/fuzz';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { TableLayout } from '../../../table-model/src/layout.js';
import { typeName } from '../../../table-model/src/schema/data-types.js';
import {
  add,
  column,
  decimal,
  drop,
  historyOf,
  list,
  map,
  rename,
  struct,
} from '../../../table-model/test/schema/columns.js';
import { defaultValue } from '../../src/files/schema-file/default-value.js';
import { TableInfo } from '../../src/files/schema-file/structs.js';
import { writeSchemaFile } from '../../src/files/schema-file/write.js';
import { decodeSchemaFile } from './decode.js';

const corrupt = expect.objectContaining({ code: 'CORRUPT' });
const columns = [
  column('Id', 'bigint', { nullable: false, comment: 'the key' }),
  column('gone', struct(column('x'))),
  column('a.b é', 'timestamptz'),
  column('m', map('string', list(struct(column('old', 'date'), column('Kept', decimal(12, 2)))))),
];
const steps = [
  add(column('n', 'int', { default: '1 + 1', fill: '2' })),
  rename('Id', 'Key'),
  drop('m.value.element.old'),
  drop('gone'),
  add(column('gone', 'binary')),
];
const schemas = historyOf(columns, steps, ['a.b é']).map((schema) => ({
  ...schema,
  version: schema.id,
  timestamp: 1000 + schema.id,
}));
const properties = JSON.parse('{"varve.retention": "1 day", "sort_columns": "x", "__proto__": "y"}');

async function written() {
  const storage = { backend: memoryBackend(), layout: new TableLayout('db/t'), runtime: systemRuntime };
  await writeSchemaFile(storage, { id: 'uuid', schemas: schemas.slice(0, 1), properties: {} });
  await writeSchemaFile(storage, { id: 'uuid', schemas, properties, description: 'about' });
  return storage.backend.fs.read('db/t/Metadata/schema');
}

test('what is written reads back, with one evolution entry for each schema', async () => {
  const file = decodeSchemaFile(await written());
  const withTextIds = JSON.stringify(schemas.at(-1).fields, (key, value) => (key === 'id' ? String(value) : value));
  expect(file.columns).toEqual(JSON.parse(withTextIds));
  expect(file).toMatchObject({ tableId: 'uuid', description: 'about', partitionBy: ['a.b é'] });
  expect(Object.entries(file.properties)).toEqual(Object.entries(properties));
  expect(file.dropped.map(({ name, type }) => `${name} ${typeName(type)}`)).toEqual([
    'old DATE',
    'gone STRUCT<x: INT>',
  ]);
  const names = (labels) => labels.map(({ name }) => name).join();
  expect(file.evolution.map(({ timestamp, added, removed }) => [timestamp, names(added), names(removed)])).toEqual([
    [1000, '', ''],
    [1001, 'n', ''],
    [1002, 'Key', 'Id'],
    [1003, 'm', 'm'],
    [1004, '', 'gone'],
    [1005, 'gone', ''],
  ]);
});

test.each([
  ['int', '-7', Buffer.from('-7').toString('hex')],
  ['date', '1970-01-02', Buffer.from('1073741824').toString('hex')],
  ['date', 'infinity', undefined],
  ['timestamp', '1969-12-31 23:59:59.999', '7fffffffffffffff'],
  ['timestamptz', '1970-01-01 05:30:01+05:30', '80000000000003e8'],
  [decimal(5, 2), '1.28', '020080'],
  [decimal(5, 2), '-1.28', '0280'],
])("the %j default %s is in CarbonData's encoding", (type, fill, hex) => {
  const bytes = defaultValue(column('c', type, { fill }));
  expect(bytes && Buffer.from(bytes).toString('hex')).toBe(hex);
});

describe('damage', () => {
  test('a file that is cut off anywhere is CORRUPT', async () => {
    const bytes = await written();
    for (let end = 0; end < bytes.length; end += 7)
      expect(() => decodeSchemaFile(bytes.subarray(0, end))).toThrow(corrupt);
  });

  test.each([
    ['an unknown type', (first) => [{ ...first, data_type: 99 }]],
    ['missing children', (first) => [{ ...first, data_type: 21, num_child: 2 ** 31 - 1 }, first]],
    ['a map of plain values', (first) => [{ ...first, data_type: 23, num_child: 1 }, first]],
    ['endless nesting', (first) => Array(500).fill({ ...first, data_type: 20, num_child: 1 })],
  ])('%s is CORRUPT', async (_, makeColumns) => {
    const info = decodeThrift(TableInfo, await written());
    info.fact_table.table_columns = makeColumns(info.fact_table.table_columns[0]);
    expect(() => decodeSchemaFile(encodeThrift(TableInfo, info))).toThrow(corrupt);
  });

  test('changed bytes give a schema or CORRUPT', async () => {
    const original = await written();
    let refused = 0;
    const survives = (at, byte) => {
      try {
        decodeSchemaFile(Uint8Array.from(original).with(at, byte));
        return true;
      } catch (error) {
        refused++;
        return error.code === 'CORRUPT';
      }
    };
    await fuzz(fc.property(fc.nat(original.length - 1), fc.nat(255), survives), { seed: 5, runs: 1000 });
    expect(refused).toBeGreaterThan(100);
  });
});

const SAMPLES = new URL('../../../../../shared/data/carbondata/', import.meta.url);

describe.skipIf(!existsSync(SAMPLES))('files that CarbonData wrote (left out where ../shared/data is absent)', () => {
  const bytesOf = (folder) => readFileSync(new URL(`${folder}/schema`, SAMPLES));

  test.each([
    [
      'flink-t3-2017',
      'id INT, date DATE, country STRING, name STRING, phonetype STRING, serialname STRING, salary INT',
      0,
      1,
    ],
    ['sdk-2018a', 'name STRING, age INT', 0, 1],
    ['sdk-2018b', 'name STRING, age INT', 2, 2],
  ])('%s', (folder, expected, propertyCount, entryCount) => {
    const file = decodeSchemaFile(bytesOf(folder));
    expect(file.columns.map(({ name, type }) => `${name} ${typeName(type)}`).join(', ')).toBe(expected);
    expect(Object.keys(file.properties).length + (file.description === undefined ? 0 : 1)).toBe(propertyCount);
    expect(file.evolution).toHaveLength(entryCount);
  });

  test('one encodes to the same bytes again', () => {
    const bytes = bytesOf('flink-t3-2017');
    expect(encodeThrift(TableInfo, decodeThrift(TableInfo, bytes))).toEqual(bytes);
    expect(decodeSchemaFile(bytes).evolution[0].timestamp).toBe(1492585713461);
  });
});
