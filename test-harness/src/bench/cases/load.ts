import assert from 'node:assert/strict';
import { readFile, writeFile } from 'node:fs/promises';
import type { Bench } from '../bench.js';
import { compact, type Finding } from '../findings.js';
import { inTurn } from '../measure.js';
import { COLUMNS, TOTALS } from '../orders.js';
import type { Store } from '../stores.js';
import type { Contender, Timed } from '../workers/protocol.js';

const ROUNDS = { warmUps: 1, rounds: 7 };

/** Loads a file into an empty table. DuckDB cannot reach S3, so it runs on the local folder only. */
export async function* load(bench: Bench): AsyncGenerator<Finding> {
  const rows = bench.scaled(2_000_000);
  const source = await bench.orders(rows);
  const types = Object.entries(COLUMNS).map(([name, type]) => `${name}: '${type}'`);
  const csv = await bench.orders(rows, 'csv');
  const inputs = [
    { format: 'Parquet', file: source, reader: `read_parquet('${source}')` },
    {
      format: 'CSV',
      file: csv,
      reader: `read_csv('${csv}', auto_detect = false, header = true, columns = {${types}})`,
    },
  ];
  for (const store of [bench.local, bench.minio]) {
    const [varve, deltaRs] = [await bench.varve(store), await bench.deltaRs(store)];
    for (const { format, file, reader } of inputs) {
      const loadBy = (contender: Contender) => (): Promise<number> =>
        fillTable(bench, contender, store, source, (url) => contender.load({ url, file }));
      const copy = (): Promise<number> => fillFile(bench, source, reader, (sql) => bench.duckDb.query({ sql }));
      const rivals = { varve: loadBy(varve), deltaRs: loadBy(deltaRs), ...(store === bench.local && { copy }) };
      const ms = await inTurn<string>(ROUNDS, rivals);
      const work = `Load ${compact(rows)} rows of ${format}, ${store.name}`;
      const ours = { work, unit: 'ms', varve: ms['varve']! } as const;
      if (ms['copy']) yield { ...ours, against: ['DuckDB', ms['copy']], target: ['at most', 1.3] };
      const bound = format === 'Parquet' && store === bench.minio ? 0.9 : 1;
      yield { ...ours, against: ['delta-rs', ms['deltaRs']!], target: ['under', bound] };
    }
  }
  yield await loadJson(bench, rows, `{${types}}`);
}

/** The same CSV with a title above its header, with an empty row after its first, and with decimal commas. */
export async function* untidyCsv(bench: Bench): AsyncGenerator<Finding> {
  const { local } = bench;
  const rows = bench.scaled(500_000);
  const [source, clean, varve] = [await bench.orders(rows), await bench.orders(rows, 'csv'), await bench.varve(local)];
  const text = await readFile(clean, 'utf8');
  const loading = (file: string) => (): Promise<number> =>
    fillTable(bench, varve, local, source, (url) => varve.load({ url, file }));
  const variants = {
    'a title': `Orders of all regions\n\n${text}`,
    'an empty row': text.replace(/\n.*\n/, '$&,,,,,,\n'),
    'decimal commas': text.replaceAll(',', ';').replaceAll('.', ','),
  };
  for (const [name, content] of Object.entries(variants)) {
    const file = `${local.newUrl()}.csv`;
    await writeFile(file, content);
    const ms = await inTurn({ rounds: 3 }, { untidy: loading(file), clean: loading(clean) });
    const work = `Load ${compact(rows)} rows of CSV with ${name}, local`;
    yield { work, unit: 'ms', varve: ms.untidy, against: ['clean', ms.clean], target: ['at most', 3] };
  }
}

async function loadJson(bench: Bench, rows: number, columns: string): Promise<Finding> {
  const { local, duckDb } = bench;
  const [source, file, varve] = [await bench.orders(rows), await bench.orders(rows, 'json'), await bench.varve(local)];
  const reader = `read_json('${file}', format = 'newline_delimited', columns = ${columns})`;
  const ms = await inTurn(ROUNDS, {
    varve: () => fillTable(bench, varve, local, source, (url) => varve.load({ url, file })),
    duckDb: () => fillFile(bench, source, reader, (sql) => duckDb.query({ sql })),
  });
  const work = `Load ${compact(rows)} rows of JSON Lines, local`;
  return { work, unit: 'ms', varve: ms.varve, against: ['DuckDB', ms.duckDb], target: ['at most', 1.4] };
}

/** Appends one large array of JavaScript objects. */
export async function* objects(bench: Bench): AsyncGenerator<Finding> {
  const { local, duckDb } = bench;
  const rows = bench.scaled(500_000);
  const file = await bench.orders(rows);
  const varve = await bench.varve(local);
  await Promise.all([varve.hold({ file }), duckDb.hold({ file })]);
  const ms = await inTurn(ROUNDS, {
    varve: () => fillTable(bench, varve, local, file, (url) => varve.appendAll({ url })),
    duckDb: () => fillFile(bench, file, 'staged', (copy) => duckDb.appendAll({ copy })),
  });
  yield {
    work: `Append ${compact(rows)} objects, local`,
    unit: 'rows/s',
    varve: (1000 * rows) / ms.varve,
    against: ['DuckDB', (1000 * rows) / ms.duckDb],
    target: ['at least', 0.7],
  };
}

/** The time that `fill` takes to give a new table the rows of `source`. */
async function fillTable(
  bench: Bench,
  contender: Contender,
  store: Store,
  source: string,
  fill: (url: string) => Promise<Timed>,
): Promise<number> {
  const url = await bench.newTable(contender, store);
  const { ms } = await fill(url);
  await bench.verify(contender, url, source);
  return ms;
}

/** The time that `run` takes over a bare COPY from `relation`, which has the rows of `source`. */
async function fillFile(
  bench: Bench,
  source: string,
  relation: string,
  run: (copy: string) => Promise<Timed>,
): Promise<number> {
  const file = `${bench.local.newUrl()}.parquet`;
  const { ms } = await run(`COPY (FROM ${relation}) TO '${file}' (FORMAT parquet, COMPRESSION snappy)`);
  assert.deepEqual(await bench.expected(TOTALS, file), await bench.expected(TOTALS, source));
  return ms;
}
