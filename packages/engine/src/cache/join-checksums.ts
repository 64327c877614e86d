// A CRC-32 is a remainder of polynomials over one bit, with the lowest power in the highest bit. Bytes that follow
// multiply it by a power of x and add their own, so the checksum of a whole follows from those of its parts.

const POLYNOMIAL = 0xedb88320;
/** The factors for 1, 2, 4, 8 and so on bytes. The first is x to the 8th. */
const FACTORS = [0x00800000];
while (FACTORS.length < 53) FACTORS.push(times(FACTORS.at(-1)!, FACTORS.at(-1)!));

/** The CRC-32 of two runs of bytes, one after the other. */
export function joinChecksums(first: number, second: number, secondBytes: number): number {
  let shifted = first;
  for (let [left, power] = [secondBytes, 0]; left > 0; left = Math.floor(left / 2), power++)
    if (left % 2 === 1) shifted = times(shifted, FACTORS[power]!);
  return (shifted ^ second) >>> 0;
}

function times(a: number, b: number): number {
  let product = 0;
  for (; a !== 0; a <<= 1, b = (b >>> 1) ^ (b & 1 ? POLYNOMIAL : 0)) if (a & 0x80000000) product ^= b;
  return product;
}
