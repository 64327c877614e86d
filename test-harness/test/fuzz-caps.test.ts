import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

const FUZZ = new URL('../src/fuzz.ts', import.meta.url);

test.each([
  ['time', 'for (;;);', { capMs: 200 }],
  ['memory', 'const kept = Buffer.alloc(2 ** 28, 1); while (kept[0]);', { capBytes: 2 ** 27 }],
])('a fuzzer is stopped at its cap on %s', (cap, parse, caps) => {
  const program = `import fc from 'fast-check'; import { fuzz } from '${FUZZ}';
    await fuzz(fc.property(fc.nat(), () => { ${parse} }), ${JSON.stringify({ seed: 1, runs: 1, ...caps })});`;
  const args = ['--import', 'tsx', '--input-type', 'module', '--eval', program];
  const { signal, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', timeout: 60_000 });
  expect({ signal, stderr }).toEqual({ signal: 'SIGKILL', stderr: expect.stringContaining(`cap on ${cap}`) });
});
