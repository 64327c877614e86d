// DuckDB alone, through the binding that Varve uses, with its default settings.
import { BIGINT, DECIMAL, decimalValue, DuckDBDataChunk, DuckDBInstance, INTEGER } from '@duckdb/node-api';
import { TIMESTAMPTZ, timestampTZValue, VARCHAR } from '@duckdb/node-api';
import { COLUMN_LIST, type Order } from '../orders.js';
import { readOrders } from './objects.js';
import { type Answer, serve, timed, type Timed } from './protocol.js';

export interface DuckDb {
  query(args: { sql: string; params?: number[] }): Promise<Answer>;
  /** Streams a Parquet file of orders out as the binding's own row objects. */
  stream(args: { file: string }): Promise<Timed & { count: number; idSum: number }>;
  /** Reads a Parquet file's rows into memory, for `appendAll`. */
  hold(args: { file: string }): Promise<unknown>;
  /** Puts the held rows through the data-chunk appender, then runs `copy`, which reads them as `staged`. */
  appendAll(args: { copy: string }): Promise<Timed>;
}

const CHUNK_ROWS = 2048;
const TYPES = [BIGINT, TIMESTAMPTZ, VARCHAR, INTEGER, INTEGER, DECIMAL(12, 2), VARCHAR];

const connection = await (await DuckDBInstance.create()).connect();
let held: Order[] = [];

function chunkOf(orders: readonly Order[]): DuckDBDataChunk {
  const chunk = DuckDBDataChunk.create(TYPES, orders.length);
  chunk.setColumns([
    orders.map(({ id }) => BigInt(id)),
    orders.map((order) => timestampTZValue(BigInt(order.ordered_at.getTime() * 1000))),
    orders.map(({ region }) => region),
    orders.map(({ customer }) => customer),
    orders.map(({ quantity }) => quantity),
    orders.map(({ amount }) => decimalValue(BigInt(Math.round(amount * 100)), 12, 2)),
    orders.map(({ note }) => note),
  ]);
  return chunk;
}

serve({
  hold: async ({ file }) => void (held = await readOrders(file)),

  query: ({ sql, params }) =>
    timed(async () => ({ rows: (await (await connection.run(sql, params)).getRows()).map((row) => row.map(String)) })),

  stream: ({ file }) =>
    timed(async () => {
      let [count, idSum] = [0, 0];
      for await (const rows of (await connection.stream(`FROM '${file}'`)).yieldRowObjects()) {
        count += rows.length;
        for (const { id } of rows) idSum += Number(id);
      }
      return { count, idSum };
    }),

  async appendAll({ copy }) {
    await connection.run(`CREATE OR REPLACE TABLE staged (${COLUMN_LIST})`);
    return timed(async () => {
      const appender = await connection.createAppender('staged');
      for (let start = 0; start < held.length; start += CHUNK_ROWS) {
        appender.appendDataChunk(chunkOf(held.slice(start, start + CHUNK_ROWS)));
      }
      appender.closeSync();
      await connection.run(copy);
    });
  },
} satisfies DuckDb);
