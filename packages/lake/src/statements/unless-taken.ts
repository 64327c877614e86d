import { displayName, NameTaken, type QualifiedName } from '@varve/table-core';
import type { StatementResult } from '../types/results.js';
import { done } from './results.js';

/** Runs a CREATE. With IF NOT EXISTS a taken name is no failure, however late a rival took it. */
export async function unlessTaken(
  name: QualifiedName,
  ifNotExists: boolean,
  create: () => Promise<StatementResult>,
): Promise<StatementResult> {
  try {
    return await create();
  } catch (error) {
    if (!ifNotExists || !(error instanceof NameTaken)) throw error;
    return done(`${displayName(name)} already exists`);
  }
}
