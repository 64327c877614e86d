import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { scratchFolder } from '../backends.js';

const NODE_MODULES = fileURLToPath(new URL('../../../node_modules', import.meta.url));
const bundles = new Map<string, Promise<string>>();

/** Compiles a TypeScript program once, and returns a file that `node` starts several times faster than `tsx` would. */
export function bundled(program: URL): Promise<string> {
  if (!bundles.has(program.href)) bundles.set(program.href, bundle(fileURLToPath(program)));
  return bundles.get(program.href)!;
}

async function bundle(program: string): Promise<string> {
  const outdir = await scratchFolder();
  await symlink(NODE_MODULES, join(outdir, 'node_modules'), 'junction');
  await build({
    entryPoints: { main: program },
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    external: ['@duckdb/node-bindings', 'pg-native', '@azure/*', 'google-auth-library'],
    // The CommonJS packages in the bundle need one.
    banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
    logLevel: 'error',
  });
  return join(outdir, 'main.mjs');
}
