// A real host, a real `reins web` and a real Chromium, in a scratch home.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

export const REINS = process.env.REINS_BIN ?? assert.fail("Run this with tests/web/run");
export const WIDE = { width: 1440, height: 900 };
export const NARROW = { width: 390, height: 844 };
export const LAUNCH = { executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] };
const PATIENCE_MS = 60_000;

/** Waits until `look` finds something, and returns that. */
export async function until(look) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await look();
    if (found) return found;
    assert.ok(Date.now() < deadline, `It never became true: ${look}`);
    await setTimeout(20);
  }
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const screen = (page) => page.locator("#screen");
export const reply = (page) => page.locator(".composer textarea");
export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
/** The directive that makes the scripted agent call one of Reins's tools. */
export const call = (tool, input) => `[[mcp ${tool} ${JSON.stringify(input)}]]`;

/** Chooses from a row's menu. */
export async function choose(row, label) {
  await row.hover();
  await row.getByRole("button", { name: /^Actions for / }).click();
  await row.page().locator(":popover-open").getByText(label, { exact: true }).click();
}

export class Lab {
  folder = mkdtempSync(join(tmpdir(), "lab-"));
  project = join(this.folder, "shop");
  /** Its PATH finds no agent CLI, and it has no login shell. */
  env = {
    HOME: this.folder,
    REINS_HOME: join(this.folder, "home"),
    PATH: join(this.folder, "bin"),
    TMPDIR: this.folder,
  };
  /** Whatever a page threw, was refused by its content policy, or asked of another origin. */
  faults = [];
  #children = [];
  #browser;

  /** Nothing is running yet. */
  static empty(t) {
    const lab = new Lab();
    [lab.project, lab.env.PATH].forEach((folder) => mkdirSync(folder));
    t.after(() => lab.close());
    return lab;
  }

  /** A host with the scripted agent @fixer in the project `shop`, and the page served. */
  static async ready(t) {
    const lab = Lab.empty(t);
    await lab.startHost();
    await lab.addAgent("fixer");
    await lab.startWeb();
    return lab;
  }

  async reins(...args) {
    const { stdout } = await promisify(execFile)(REINS, [...args, "--json"], { env: this.env, maxBuffer: 1 << 28 });
    const values = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    return args[0] === "show" ? values : values[0];
  }

  /** Starts a program that keeps running. Its `line` waits for the next line that it prints. */
  start(args, { program = REINS } = {}) {
    const child = spawn(program, args, { env: this.env, stdio: ["pipe", "pipe", "inherit"] });
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    const ended = once(child, "exit");
    const running = {
      pid: child.pid,
      line: async () => (await lines.next()).value ?? assert.fail(`${args.join(" ")} ended`),
      type: (text) => child.stdin.write(text),
      ended,
      stop: (signal = "SIGTERM") => (child.kill(signal), ended),
    };
    this.#children.push(running);
    return running;
  }

  async startHost() {
    this.host = this.start(["host", "--listen", "127.0.0.1:0", "--json"]);
    assert.deepEqual(JSON.parse(await this.host.line()), { ready: true });
  }

  async startWeb(...args) {
    this.web = this.start(["web", "--json", ...args]);
    const printed = JSON.parse(await this.web.line());
    this.link = printed.url;
    this.origin = new URL(printed.url).origin;
    return printed;
  }

  addAgent(handle, { dir = this.project, story = false } = {}) {
    mkdirSync(dir, { recursive: true });
    const command = `${REINS} __scripted-agent${story ? " demo" : ""}`;
    return this.reins("agents", "add", handle, "--dir", dir, "--type", "acp", "--command", command);
  }

  /** Gives hosts from now on the pinned Claude Code, with a made-up login to the scripted model server. */
  async withClaudeCode() {
    const server = [join(import.meta.dirname, "../model-server/serve.mjs"), "--home", join(this.folder, "user")];
    Object.assign(this.env, JSON.parse(await this.start(server, { program: process.execPath }).line()).env);
    for (const name of ["claude", "node"])
      symlinkSync(join(process.env.REINS_TEST_CLIS, name), join(this.env.PATH, name));
    for (const name of ["bash", "git", "sh"]) symlinkSync(join("/bin", name), join(this.env.PATH, name));
    execFileSync("git", ["init", "--quiet", this.project]);
  }

  /** Lets an agent past `[[await name]]`. */
  release(name) {
    writeFileSync(join(this.project, name), "");
  }

  /** Starts a thread, and returns its id. */
  async thread(text) {
    return (await this.reins("new", text)).thread;
  }

  /** Waits until a thread's session has a status. */
  status(thread, status) {
    return until(async () =>
      (await this.reins("status")).sessions.some((it) => it.thread === thread && it.status === status),
    );
  }

  /** A browser that has never been here. */
  async browser(options = {}) {
    this.#browser ??= await chromium.launch(LAUNCH);
    const context = await this.#browser.newContext({ viewport: WIDE, ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    context.on("weberror", (error) => this.faults.push(error.error().stack));
    context.on("console", (it) => /Content.Security.Policy|Trusted/i.test(it.text()) && this.faults.push(it.text()));
    context.on(
      "request",
      (it) => /^(file:|https?:..(127.0.0.1|localhost):)/.test(it.url()) || this.faults.push(it.url()),
    );
    return context;
  }

  /** Opens the printed link in a new browser. */
  async open(options) {
    const page = await (await this.browser(options)).newPage();
    await page.goto(this.link);
    await page.locator("#side h1").waitFor({ state: "attached" });
    return page;
  }

  /** Goes to a thread as a person would. */
  async visit(page, thread) {
    await page.goto(`${this.origin}/sessions`);
    await page.locator(`a[href$="/${thread}"]`).click();
    await reply(page).waitFor();
  }

  async close() {
    await this.#browser?.close();
    for (const child of this.#children.reverse()) await child.stop();
    assert.deepEqual(this.faults, []);
  }
}
