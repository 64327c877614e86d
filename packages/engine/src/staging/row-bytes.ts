import { types } from 'node:util';
import { checkDepth } from '../values/infer.js';

/** About how many bytes the text and binary data in a row take, whether it is encoded or not. Other values count as 8. */
export function bytesOf(value: unknown, depth = 0): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null) return 8;
  if (ArrayBuffer.isView(value)) return value.byteLength;
  // An entry of a map is two levels here, and one for the limit.
  checkDepth(depth / 2);
  const parts: unknown[] = Array.isArray(value) ? value : types.isMap(value) ? [...value] : Object.values(value);
  let bytes = 0;
  for (const part of parts) bytes += bytesOf(part, depth + 1);
  return bytes;
}
