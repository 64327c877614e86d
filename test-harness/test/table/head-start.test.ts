import { localBackend } from '@varve/fs-local';
import { scratchFolder, tableCommit } from '@varve/test-harness';
import { expect, test, vi } from 'vitest';
import { expectSound, inMemory, pathsIn, user } from './fixture.js';

// In a folder, a Delta version is staged while its commit is being stored.

/** A table with one row, and a second INSERT that is held before its commit. */
async function heldInsert() {
  const warehouse = inMemory(localBackend({ root: await scratchFolder() }));
  const a = await user(warehouse);
  await a.sql("CREATE TABLE t (s STRING); INSERT INTO t VALUES ('first')");
  const resume = await a.held("INSERT INTO t VALUES ('second')");
  const staged = () => pathsIn(warehouse, 'default/t/_delta_log', /\.tmp-/);
  await vi.waitFor(async () => expect(await staged()).toHaveLength(1));
  const versions = () => pathsIn(warehouse, 'default/t/_delta_log', /\.json$/);
  return { warehouse, a, resume, staged, versions };
}

test('the staged version gets its name only after the commit', async () => {
  const { a, resume, staged, versions, warehouse } = await heldInsert();
  const { revision } = await warehouse.backend.fs.stat((await staged())[0]);
  expect(await versions()).toHaveLength(2);
  await resume();
  expect(await staged()).toEqual([]);
  const published = await warehouse.backend.fs.stat((await versions())[2]);
  expect(published.revision.split('-')[0]).toBe(revision.split('-')[0]);
  await expectSound(a);
});

test.each([
  ["INSERT INTO t VALUES ('rival')", ['first', 'rival', 'second']],
  ['DELETE FROM t; PURGE TABLE t', ['second']],
])('a commit that loses its number to %s drops what it staged before it tries again', async (rival, rows) => {
  const { a, resume, staged, warehouse } = await heldInsert();
  await (await user(warehouse)).sql(rival);
  const again = a.faults.pause(tableCommit);
  const inserting = resume();
  await again.reached;
  expect(await staged()).toEqual([]);
  again.resume();
  await inserting;
  expect(await a.values('FROM t')).toEqual(rows);
  await expectSound(a);
});

test('a commit that fails leaves no Delta version', async () => {
  const { a, resume, staged, versions } = await heldInsert();
  await resume();
  a.faults.fail(tableCommit);
  await expect(a.sql("INSERT INTO t VALUES ('third')")).rejects.toMatchObject({ code: 'UNAVAILABLE' });
  expect([await staged(), (await versions()).length]).toEqual([[], 3]);
});
