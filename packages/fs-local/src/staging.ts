import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import { chmod, copyFile, link, stat, unlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { allDone, type Content } from '@varve/fs-core';
import { syncFile, writeFlushed } from './flush.js';

// Each `stage` function makes the new file `temp` and flushes it. They reject `ENOENT` if its folder is missing.

const SET_GROUP = 0o2000;

/** A new hidden name in the folder of `file`. */
export function tempBeside(file: string): string {
  return join(dirname(file), `.tmp-${randomUUID()}`);
}

/** What this fails to remove is left for clean-up. */
export function discard(temp: string): Promise<void> {
  return unlink(temp).catch(() => undefined);
}

export async function stageContent(content: Content, temp: string): Promise<void> {
  if (!(content instanceof Uint8Array) && content.localFile !== undefined) {
    if (await stageLink(content.localFile, content.size, temp)) return;
  }
  await writeFlushed(temp, content);
}

/** Never a link: the original is someone else's, and may be changed in place. */
export async function stageCopy(original: string, temp: string): Promise<void> {
  // The copy gets the rights of any new file in its folder. `copyFile` alone would give it the original's.
  await writeFile(temp, '', { flag: 'wx' });
  const { mode } = await stat(temp);
  await copyFile(original, temp, constants.COPYFILE_FICLONE);
  await chmod(temp, mode);
  await syncFile(temp);
}

/** False if the file cannot be linked, say from another disk, or is not the size it was said to be. */
async function stageLink(file: string, size: number, temp: string): Promise<boolean> {
  try {
    if (process.platform !== 'win32' && !(await suitsFolder(file, dirname(temp)))) return false;
    await link(file, temp);
  } catch {
    return false;
  }
  const isWhole = (await stat(temp)).size === size;
  await (isWhole ? syncFile(temp) : unlink(temp));
  return isWhole;
}

/**
 * A link keeps the group and mode of its file, while a new file gets the group and the default ACL of its folder. So a
 * file is linked only where that shuts nobody out: all may read it, or the folder is its owner's alone.
 */
async function suitsFolder(file: string, folder: string): Promise<boolean> {
  const [own, place] = await allDone([stat(file), stat(folder)]);
  if (place.mode & SET_GROUP && place.gid !== own.gid) return false;
  return (own.mode & constants.S_IROTH) !== 0 || (place.mode & (constants.S_IRWXG | constants.S_IRWXO)) === 0;
}
