import { posix } from 'node:path';
import { type ByteRange, diskError, type FileInfo, type FolderEntry, type Path } from '@varve/fs-core';
import { Volume } from 'memfs';

/** The files of one store, on memfs. Every method is synchronous, which is what makes each change atomic. */
export class MemoryVolume {
  private readonly memfs = new Volume();
  /** Spares a listing from walking to each file. */
  private readonly files = new Map<Path, Omit<FileInfo, 'path'>>();
  /** Gives revisions. memfs reuses inode numbers and its clock is coarse, so neither tells two contents apart. */
  private changes = 0;

  has(path: Path): boolean {
    return this.files.has(path);
  }

  stat(path: Path): Omit<FileInfo, 'path'> | undefined {
    return this.files.get(path);
  }

  read(path: Path, { start, end }: ByteRange = { start: 0, end: Infinity }): Uint8Array {
    const descriptor = this.memfs.openSync(`/${path}`, 'r');
    try {
      const bytes = Buffer.alloc(Math.max(0, Math.min(end, this.memfs.fstatSync(descriptor).size) - start));
      if (bytes.length > 0) this.memfs.readSync(descriptor, bytes, 0, bytes.length, start);
      return bytes;
    } finally {
      this.memfs.closeSync(descriptor);
    }
  }

  readFolder(dir: Path): FolderEntry[] {
    if (this.has(dir) || !this.memfs.existsSync(`/${dir}`)) return [];
    const names = this.memfs.readdirSync(`/${dir}`).map(String);
    return names.map((name) => ({ name, isFolder: !this.has(posix.join(dir, name)) }));
  }

  /** `flag` is `w` to replace the file, `a` to add to it. */
  write(path: Path, bytes: Uint8Array, flag: 'w' | 'a'): void {
    try {
      this.memfs.mkdirSync(posix.dirname(`/${path}`), { recursive: true });
      this.memfs.writeFileSync(`/${path}`, bytes, { flag });
    } catch (error) {
      throw diskError(error, `write memory://${path}`);
    }
    const { size, mtimeMs } = this.memfs.statSync(`/${path}`);
    this.files.set(path, { size, modifiedAt: mtimeMs, revision: String(++this.changes) });
  }

  /** Also removes the folders that this leaves empty. */
  delete(path: Path): void {
    if (!this.files.delete(path)) return;
    this.memfs.unlinkSync(`/${path}`);
    try {
      for (let dir = posix.dirname(`/${path}`); dir !== '/'; dir = posix.dirname(dir)) this.memfs.rmdirSync(dir);
    } catch {
      // The first folder that still holds something ends the climb.
    }
  }
}
