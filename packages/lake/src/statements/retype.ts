import { conform, evaluateDefault, identifier } from '@varve/engine';
import { VarveError } from '@varve/fs-core';
import { addRows, displayName } from '@varve/table-core';
import { EVERYTHING_READ, liveRows, requireField, retypeColumn } from '@varve/table-model';
import { Reads } from '../session/reads.js';
import { editRows } from '../writes/write-rows.js';
import { done, type Executors } from './results.js';

/** ALTER COLUMN ... TYPE ... USING: one commit that replaces the column's field and every segment. */
export const retypeStatements: Executors<'retypeColumn'> = {
  async retypeColumn({ table: name, column, type, using }, scope) {
    const { entry, table } = await scope.open(name);
    const { snapshot } = await editRows(table, scope.call, (attempt) =>
      scope.withConnection(async (connection) => {
        const { base } = attempt;
        const schema = retypeColumn(base.schemas, column, type);
        const field = requireField(schema.fields, column);
        await evaluateDefault(connection, field);

        const items = schema.fields.map((each) => (each === field ? `(${using.text}\n)` : identifier(each.name)));
        const text = `SELECT ${items.join(', ')} FROM ${identifier(entry.database)}.${identifier(entry.name)}`;
        const source = await new Reads(scope, entry, { table, base }).rowsOf(connection, { text });
        const rows = { sql: conform(source, schema, { by: 'position' }), schema };
        const segment = await table.rows.writeSegment(attempt, connection, rows, await attempt.beginLoad());
        if (liveRows(segment ? [segment] : []) !== liveRows(base.segments)) {
          throw new VarveError(
            'INVALID_ARGUMENT',
            'USING must give one value for each row. Leave out aggregates and unnest.',
          );
        }
        const draft = addRows({
          operation: 'CHANGE COLUMN',
          segment,
          schema,
          overwrite: true,
          madeFrom: base,
          keepTombstones: true,
        });
        return { ...draft, reads: EVERYTHING_READ };
      }),
    );
    return done(`Table ${displayName(entry)} altered`, { version: snapshot.version });
  },
};
