/* global document, MutationObserver */
// Drives the editor's window in a browser, as a user would.
import { chromium } from 'playwright-core';
import { getChromium } from './editors.mjs';
import { until } from '../../test/support/until.mjs';

const FLAGS = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];
const STATUS = '.statusbar-item[id$="stallwatch.status"]';

/** A browser that is logged in to the server. Its pages share storage, as a desktop's windows do. */
export async function openBrowser(server, viewport = { width: 1280, height: 800 }) {
  const browser = await chromium.launch({ executablePath: getChromium(), args: FLAGS });
  const permissions = ['clipboard-read', 'clipboard-write'];
  const context = await browser.newContext({ viewport, permissions, baseURL: server.url, locale: 'en-GB' });
  context.setDefaultTimeout(60_000);
  await context.request.post('/login', { form: { password: server.password }, maxRedirects: 0 });
  return { context, close: () => browser.close() };
}

/** Opens `{ folder }`, `{ workspace }` or `{ ew: true }`, which is an empty window. */
export async function openWindow({ context }, query) {
  const window = new Workbench(await context.newPage());
  await window.page.goto(`/?${new URLSearchParams(query)}`);
  await window.ready();
  return window;
}

class Workbench {
  constructor(page) {
    this.page = page;
    this.status = page.locator(STATUS);
    this.input = page.locator('.quick-input-box input');
    this.choices = page.locator('.quick-input-list .monaco-list-row:visible');
    this.toasts = page.locator('.notifications-toasts .notification-list-item');
    this.sidebar = page.locator('.part.sidebar');
    this.terminal = page.locator('.terminal-wrapper.active .xterm-rows');
    this.editor = page.locator('.editor-instance .view-lines');
    this.report = page.frameLocator('iframe.webview.ready:visible').frameLocator('#active-frame');
  }

  async ready() {
    await this.status.filter({ hasNot: this.page.locator('.codicon-loading') }).waitFor({ timeout: 90_000 });
  }

  /** By the editor's own command, which saves the window's state first. The browser's reload leaves that to luck. */
  async reload() {
    await Promise.all([
      this.page.waitForEvent('load'),
      this.command('Developer: Reload Window', { noWaitAfter: true }),
    ]);
    await this.ready();
  }

  /** Runs a command from the palette. */
  async command(title, click = {}) {
    await retry(`the command ${title}`, async () => {
      if (!(await this.input.isVisible())) await this.page.locator('.command-center-center').click({ timeout: 2000 });
      await this.input.fill(`>${title}`, { timeout: 2000 });
      await this.choice(title).click({ timeout: 3000, ...click });
    });
  }

  choice(text) {
    return this.choices.filter({ hasText: text }).first();
  }

  async pick(text) {
    await this.choice(text).click();
  }

  /** Types into the quick input once it shows the question, and presses Enter. */
  async answer(question, text) {
    await this.asked(question);
    await this.input.fill(text);
    await this.input.press('Enter');
  }

  async asked(question) {
    const inText = this.page.locator('.quick-input-widget:visible').filter({ hasText: question });
    await inText.or(this.page.getByPlaceholder(question)).first().waitFor();
  }

  async statusShows(text) {
    await this.status.filter({ hasText: text }).waitFor();
  }

  isWarning() {
    return this.status.evaluate((item) => item.classList.contains('warning-kind'));
  }

  /** The ms from `cause()` until the status bar turns to a warning, by the page's own clock. */
  async timeToWarning(cause) {
    const watch = await this.status.evaluateHandle((item) => ({
      warned: new Promise((resolve) => {
        const check = () => item.classList.contains('warning-kind') && resolve(Date.now());
        new MutationObserver(check).observe(document.querySelector('.statusbar'), { attributes: true, subtree: true });
      }),
    }));
    const began = Date.now();
    await cause();
    return (await watch.evaluate(({ warned }) => warned)) - began;
  }

  /** The ms from Enter on a run in Show Report… until its page is drawn. */
  async timeToReport(name) {
    await this.command('Stallwatch: Show Report…');
    await this.asked('Which run?');
    await this.input.fill(name);
    await this.choice(name).waitFor();
    const began = Date.now();
    await this.input.press('Enter');
    await this.page.getByRole('tab', { name: `Report: ${name}` }).waitFor();
    const drawnAt = () => performance.timeOrigin + performance.getEntriesByName('shown')[0].startTime;
    return Math.round((await this.report.locator('main').evaluate(drawnAt)) - began);
  }

  async tooltip() {
    const hover = this.page.locator('.workbench-hover:visible').filter({ hasText: 'All Runs' });
    await this.page.mouse.move(20, 450);
    await this.status.hover();
    await hover.waitFor();
    return hover;
  }

  toast(text) {
    return this.toasts.filter({ hasText: text });
  }

  async showRuns() {
    await this.command('Stallwatch: Focus on Runs View');
  }

  row(text) {
    return this.sidebar.getByRole('treeitem').filter({ hasText: text }).first();
  }

  async expand(text) {
    await retry(`the row ${text} to expand`, async () => {
      const closed = this.row(text).locator('.monaco-tl-twistie.collapsed');
      if (await closed.count()) await closed.click({ timeout: 2000 });
      await this.row(text).and(this.page.locator('[aria-expanded=true]')).waitFor({ timeout: 2000 });
    });
  }

  async clickInline(text, action) {
    const button = this.row(text).getByRole('button', { name: action });
    await retry(`${action} on the row ${text}`, async () => {
      await this.row(text).hover({ timeout: 3000 });
      await button.waitFor({ timeout: 3000 });
    });
    await button.click();
  }

  /** A row that is being redrawn has no menu, or the one that it had before. */
  async clickInMenu(text, action) {
    await retry(`${action} in the menu of ${text}`, async () => {
      if (await this.page.locator('.monaco-menu:visible').count()) await this.page.keyboard.press('Escape');
      await this.row(text).click({ button: 'right', timeout: 3000 });
      await this.page.getByRole('menuitem', { name: action }).hover({ timeout: 3000 });
    });
    await this.page.keyboard.press('Enter');
  }

  async terminalShows(text) {
    await this.terminal.filter({ hasText: text }).waitFor();
  }

  /** Runs a line in a new terminal. */
  async shell(line) {
    await this.command('Terminal: Create New Terminal');
    await this.terminalShows(/[$#%]\s*$/);
    await this.terminal.locator('..').click();
    await this.page.keyboard.insertText(line);
    await this.page.keyboard.press('Enter');
  }

  /** The ms that the extension took to load, and to activate, as the editor measured them. */
  async activationTimes() {
    await this.command('Developer: Startup Performance');
    await this.editor.waitFor();
    const row = await until(async () => {
      await this.editor.click();
      await this.page.keyboard.press('ControlOrMeta+A');
      await this.page.keyboard.press('ControlOrMeta+C');
      const text = await this.page.evaluate(() => navigator.clipboard.readText());
      return /stallwatch\.stallwatch *\| *\w+ *\| *(\d+) *\| *(\d+)/.exec(text);
    });
    return { load: Number(row[1]), activate: Number(row[2]) };
  }
}

/** For steps that the editor can undo by redrawing or by moving the focus. */
function retry(what, steps) {
  const timedOut = (error) => (error.name === 'TimeoutError' ? false : Promise.reject(error));
  return until(() => steps().then(() => true, timedOut), what);
}
