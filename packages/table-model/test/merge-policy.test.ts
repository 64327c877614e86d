import { expect, test } from 'vitest';
import { coversOf } from '../src/pre-aggregates/coverage.js';
import { partsToMerge } from '../src/pre-aggregates/merge-policy.js';
import { sumOf } from '../src/table/snapshot.js';

const segment = (id) => ({ id, uuid: `s${id}`, files: [{ rows: 1e9 }] });
const part = (sources, rows) => ({ sources, stored: { covers: coversOf(sources), file: { rows } } });

test.each([1, 8, 1000, 50_000])('1,000 writes of %i groups leave few files, and copy each row few times', (groups) => {
  let [parts, copied, mostFiles] = [[], 0, 0];
  for (let id = 0; id < 1000; id++) {
    const merged = partsToMerge(parts, 1);
    const rows = sumOf(merged, ({ stored }) => stored.file.rows);
    const sources = [...merged.flatMap((old) => old.sources), segment(id)];
    parts = [...parts.filter((old) => !merged.includes(old)), part(sources, rows + groups)];
    copied += rows;
    mostFiles = Math.max(mostFiles, parts.length);
  }
  expect(sumOf(parts, ({ sources }) => sources.length)).toBe(1000);
  expect(mostFiles).toBeLessThanOrEqual(18);
  expect(copied / (1000 * groups)).toBeLessThan(12);
});

test('a file is rewritten once most of it is stale, and not before', () => {
  const whole = part([0, 1, 2, 3].map(segment), 4000);
  const using = (count) => [{ ...whole, sources: whole.sources.slice(0, count) }];
  expect(partsToMerge(using(2), 1)).toEqual([]);
  expect(partsToMerge(using(1), 1)).toEqual(using(1));
});
