import { VarveError } from '@varve/fs-core';
import { memoryBackend } from '@varve/fs-memory';
import { fuzz, FUZZ_SCALE } from '@varve/test-harness/fuzz';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { folderOf, parquet } from './foreign-fixture.js';

const FILE = parquet({ id: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] });
const VECTOR = '^Bg9^0rr910000000000iXQKl0rr91000315c8Xg000r9';

const field = (name: string, type: unknown, id: number) => ({
  name,
  type,
  metadata: { 'delta.columnMapping.id': id, 'delta.columnMapping.physicalName': name },
});

/** A sound log. Its schema and statistics become text only after it has been altered. */
const soundLog = () => [
  { protocol: { minReaderVersion: 3, readerFeatures: ['columnMapping', 'deletionVectors'] } },
  {
    metaData: {
      format: { provider: 'parquet' },
      partitionColumns: ['day'],
      configuration: { 'delta.columnMapping.mode': 'name' },
      schemaString: {
        type: 'struct',
        fields: [
          field('id', 'integer', 1),
          field('day', 'date', 2),
          field('tags', { type: 'array', elementType: 'string' }, 3),
        ],
      },
    },
  },
  {
    add: {
      path: 'a',
      size: FILE.length,
      modificationTime: 1,
      partitionValues: { day: '2024-01-31' },
      stats: { numRecords: 10, minValues: { id: 0 }, maxValues: { id: 9 }, nullCount: { id: 0 } },
      deletionVector: { storageType: 'i', pathOrInlineDv: VECTOR, sizeInBytes: 36, cardinality: 2 },
    },
  },
];

const WORDS =
  `a .. / % __proto__ id day name u p i struct array map udt void long double binary timestamp decimal(38,38)
  file://x/% s3: \ud800 \0 ' " 2024-13-45 ${VECTOR.slice(0, 20)}`.split(/\s+/);
const oddValue = fc.oneof(
  fc.constantFrom('', ...WORDS),
  fc.constantFrom(undefined, null, true, [], {}, [null], -1, 0, 0.5, 2, 2 ** 31, 2 ** 53 - 1, 1e300),
);

function placesIn(tree: unknown): [object, string][] {
  if (typeof tree !== 'object' || tree === null) return [];
  return Object.entries(tree).flatMap(([key, child]) => [[tree, key] as [object, string], ...placesIn(child)]);
}

function spell(actions: unknown[]) {
  const inner = (key: string, value: unknown) =>
    ['schemaString', 'stats'].includes(key) ? JSON.stringify(value) : value;
  return Buffer.from(actions.map((action) => JSON.stringify(action, inner)).join('\n'));
}

test('a Delta log with odd values in it gives rows or a clear error', { timeout: 120_000 * FUZZ_SCALE }, async () => {
  const { put, sql, rows } = await folderOf({ a: FILE }, memoryBackend());
  const read = async (actions: unknown[]) => {
    await put(`_delta_log/${'0'.repeat(20)}.json`, spell(actions));
    await sql('CREATE FOREIGN TABLE IF NOT EXISTS f $here');
    return rows("FROM f WHERE id > 4 AND day >= '2024-01-01'");
  };
  expect(await read(soundLog())).toHaveLength(4);

  const edits = fc.array(fc.tuple(fc.nat(placesIn(soundLog()).length - 1), oddValue), { minLength: 1, maxLength: 2 });
  const isClear = fc.asyncProperty(fc.noBias(edits), async (changes) => {
    const actions = soundLog();
    const places = placesIn(actions);
    for (const [at, value] of changes) places[at]![0][places[at]![1]] = value;
    await read(actions).catch((error) => expect(error, error.stack).toBeInstanceOf(VarveError));
  });
  await fuzz(isClear, { seed: 1, runs: 200 });
});
