// DuckDB's `hash` of strings, so that a few keys need no statement. `digestMark` makes sure that the engine agrees.

const SEED = 0xe17a1465n;
const PER_BYTE = 0xc6a4a7935bd1e995n;
const MULTIPLIER = 0xd6e8feb86659fd93n;

/** What `hash(a, b, ...)` gives for one or more strings. */
export function hashOfTexts(texts: readonly string[]): bigint {
  return texts.map(hashOfText).reduce((earlier, next) => spread(fold(earlier)) ^ next);
}

/** The UTF-8 bytes go in as little-endian words, of which the last is filled up with zeros. */
function hashOfText(text: string): bigint {
  const length = Buffer.byteLength(text);
  const words = Buffer.from(text + '\0'.repeat(-length & 7));
  let hash = SEED ^ BigInt.asUintN(64, BigInt(length) * PER_BYTE);
  for (let at = 0; at < length; at += 8) hash = spread(hash ^ words.readBigUInt64LE(at));
  return fold(spread(fold(spread(fold(hash)))));
}

function fold(word: bigint): bigint {
  return word ^ (word >> 32n);
}

function spread(word: bigint): bigint {
  return BigInt.asUintN(64, word * MULTIPLIER);
}
