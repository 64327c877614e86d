import { crc32 } from 'node:zlib';
import { expect, test } from 'vitest';
import { joinChecksums } from '../../src/cache/join-checksums.js';

const BYTES = Uint8Array.from({ length: 3_000_017 }, (_, at) => (at * at) >> 5);

test.each([0, 1, 2, 255, 4096, 1_234_567, BYTES.length - 1, BYTES.length])('joins the parts of a cut at %i', (cut) => {
  const [first, second] = [BYTES.subarray(0, cut), BYTES.subarray(cut)];
  expect(joinChecksums(crc32(first), crc32(second), second.length)).toBe(crc32(BYTES));
});
