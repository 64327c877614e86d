import { throwIfAborted, VarveError } from '@varve/fs-core';
import type { Statement } from '@varve/sql';
import { Operation } from '../session/operation.js';
import { Scope, type Script } from '../session/scope.js';
import { untilTargetStays } from '../session/target.js';
import type { StatementResult } from '../types/results.js';
import { createStatements } from './create.js';
import { databaseStatements } from './databases.js';
import { describeStatements } from './describe.js';
import { dropStatements } from './drops.js';
import { editStatements } from './edits.js';
import { isHousekeeping, onlyReads } from './effects.js';
import { exportStatements } from './export.js';
import { foreignStatements } from './foreign.js';
import { withNumbers } from './integers.js';
import { StatementKeys, unlessReplayed } from './keys.js';
import { statementsOf } from './parsed.js';
import { preAggregateStatements } from './pre-aggregates.js';
import { queryStatements } from './queries.js';
import type { Executors } from './results.js';
import { retypeStatements } from './retype.js';
import { segmentStatements } from './segments.js';
import { tableStatements } from './tables.js';
import { transactionStatements } from './transactions.js';
import { viewStatements } from './views.js';
import { writeStatements } from './writes.js';

const EXECUTORS: Executors<Statement['kind']> = {
  ...createStatements,
  ...databaseStatements,
  ...describeStatements,
  ...dropStatements,
  ...editStatements,
  ...exportStatements,
  ...foreignStatements,
  ...preAggregateStatements,
  ...queryStatements,
  ...segmentStatements,
  ...tableStatements,
  ...retypeStatements,
  ...transactionStatements,
  ...viewStatements,
  ...writeStatements,
};

export interface RunningStatement extends StatementResult {
  readonly batches: AsyncGenerator<unknown[][]>;
}

/** Runs each statement when its result is asked for, and ends the one before. */
export async function* runScript(
  script: Script,
  statements: Iterable<Statement> = statementsOf(script.text),
): AsyncGenerator<RunningStatement> {
  const { call, feedback } = script;
  const keys = new StatementKeys(script.idempotencyKey);
  try {
    await call.resources.engine.checkTimeZone(call.settings.timeZone);
    for (const statement of statements) {
      throwIfAborted(feedback.signal);

      const scope = new Scope(script, statement, keys.next(statement, call.transaction !== undefined));
      const operation = Operation.of(statement, call.settings.database);
      try {
        const { batches, ...result } = await operation.run(() => execute(statement, scope));
        const rows = scope.settings.integers === 'number' ? withNumbers(result.columns, batches) : batches;
        yield { ...result, batches: explaining(scope, operation, rows) };
      } catch (error) {
        throw operation.failed(await scope.explain(error));
      } finally {
        await scope.close().finally(() => operation.end());
      }
    }
    if (call.stranded) {
      const message =
        'A transaction on the lake must end within the call that begins it, so this one was rolled back. Add COMMIT, or use lake.session() or lake.transaction().';
      throw new VarveError('INVALID_ARGUMENT', message);
    }
  } catch (error) {
    call.transaction?.fail(error);
    throw error;
  } finally {
    call.publish();
    await call.stranded?.rollback();
  }
}

function execute(statement: Statement, scope: Scope): Promise<StatementResult> {
  const { caller, call } = scope;
  const executor = EXECUTORS[statement.kind] as (statement: Statement, scope: Scope) => Promise<StatementResult>;
  const run = (): Promise<StatementResult> =>
    untilTargetStays(scope, () => unlessReplayed(statement, scope, () => executor(statement, scope)));
  if (statement.kind === 'commit' || statement.kind === 'rollback') return run();
  if (isHousekeeping(statement)) caller.checkOutsideTransaction();
  return onlyReads(statement) ? caller.run(run) : caller.write(call, run);
}

async function* explaining<T>(scope: Scope, operation: Operation, items: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* items;
  } catch (error) {
    scope.caller.transaction?.fail(error);
    throw operation.failed(await scope.explain(error));
  }
}
