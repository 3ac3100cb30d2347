import { readFile } from 'node:fs/promises';
import { join } from 'node:path';

/**
 * The report's page, which holds nothing from the run: its script adds that, as text. Script and style are inline,
 * since a webview takes up to a second to fetch a file.
 */
export async function pageHtml(dist: string, id: string): Promise<string> {
  const read = (name: string) => readFile(join(dist, name), 'utf8');
  const [style, script] = await Promise.all([read('report.css'), read('report.js')]);
  const nonce = crypto.randomUUID();
  const policy = `default-src 'none'; base-uri 'none'; style-src 'nonce-${nonce}'; script-src 'nonce-${nonce}'`;
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Stallwatch report</title>
    <style nonce="${nonce}">${style}</style>
  </head>
  <body>
    <main data-run="${encodeURIComponent(id)}"></main>
    <script nonce="${nonce}">${script}</script>
  </body>
</html>`;
}
