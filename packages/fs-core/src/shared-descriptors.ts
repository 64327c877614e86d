import fs from 'node:fs';
import { promisify } from 'node:util';

const open = promisify(fs.open);
const nextTick = promisify(process.nextTick);

interface Shared {
  readonly descriptor: Promise<number>;
  readers: number;
}

/** The files that are about to be opened. Nobody joins once that has begun, so no read sees a file older than its call. */
const waiting = new Map<string, Shared>();

/** Lends a descriptor for reading at given positions. Calls that are made together share one, which halves their cost. */
export async function withDescriptor<T>(file: string, work: (descriptor: number) => Promise<T>): Promise<T> {
  const shared = waiting.get(file) ?? { descriptor: openSoon(file), readers: 0 };
  waiting.set(file, shared);
  shared.readers++;
  const descriptor = await shared.descriptor;
  try {
    return await work(descriptor);
  } finally {
    // Nothing was written, so this does not wait for the disk.
    if (--shared.readers === 0) fs.closeSync(descriptor);
  }
}

async function openSoon(file: string): Promise<number> {
  await nextTick();
  waiting.delete(file);
  return open(file, 'r');
}
