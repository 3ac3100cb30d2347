// `npm run manifest`: rewrites the parts of package.json that follow from tables in src/.
import { readFileSync, writeFileSync } from 'node:fs';
import { generateContributions } from './manifest/contributions.mjs';

const path = new URL('../package.json', import.meta.url);
const manifest = JSON.parse(readFileSync(path, 'utf8'));
Object.assign(manifest.contributes, generateContributions());
writeFileSync(path, `${JSON.stringify(manifest, null, 2)}\n`);
