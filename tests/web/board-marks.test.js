// Labels, marks, archiving, workflows and worktrees.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Lab, NARROW, button, call, choose, screen, sees, until } from "./lab.js";
import { audit, look } from "./looks.js";

const row = (page, title) => screen(page).locator(".session", { hasText: title });
const chips = (within) => within.locator(".chip").filter({ visible: true }).allTextContents();

test("labels are two and +N when narrow, and stay through Archive, a swipe and Bring Back", async (t) => {
  const lab = await Lab.ready(t);
  const labelled = call("set_labels", { labels: "payments" });
  await lab.status(await lab.thread(`@fixer Fix the total\n${labelled} [[finish complete Fixed.]]`), "Complete");
  await lab.status(await lab.thread("@fixer Check the links\n[[finish complete All work.]]"), "Complete");
  const page = await lab.open({ hasTouch: true });
  await page.goto(`${lab.origin}/sessions`);
  const [total, links] = [row(page, "Fix the total"), row(page, "Check the links")];
  await choose(total, "Labels…");
  await page.getByRole("dialog").getByLabel("Labels").fill("payments, urgent, release 4.2, ask legal");
  await button(page, "Save").click();
  await total.getByRole("img", { name: "your label ask legal" }).waitFor();
  await total.getByRole("img", { name: "the agent's label payments" }).first().waitFor();
  const all = await chips(total);
  assert.equal(all.length, 4);
  await look(page, "labels");

  await choose(total, "Archive");
  await total.waitFor({ state: "detached" });
  await page.setViewportSize(NARROW);
  const { x, y, width, height } = await links.boundingBox();
  const devtools = await page.context().newCDPSession(page);
  const touch = (type, ...touchPoints) => devtools.send("Input.dispatchTouchEvent", { type, touchPoints });
  const at = (left) => ({ x: x + width / 2 - left, y: y + height / 2 });
  await touch("touchStart", at(0));
  for (let left = 15; left <= 150; left += 15) await touch("touchMove", at(left));
  await touch("touchEnd");
  const uncovered = links.locator(".swipe");
  await until(() => uncovered.evaluate((it) => it.getBoundingClientRect().right <= innerWidth + 1));
  await audit(page, "swiped");
  await uncovered.tap();
  await links.waitFor({ state: "detached" });

  await page.getByRole("link", { name: /Archived sessions\s*2/ }).click();
  await sees(total, "Archived");
  assert.deepEqual(await chips(total), [...all.slice(0, 2), "+2"]);
  await look(page, "archived");
  await choose(total, "Bring Back");
  await total.waitFor({ state: "detached" });
  await page.goBack();
  await sees(total, "Complete");
  assert.deepEqual(await chips(total), all);
});

test("a request to archive is a mark and a card, which Question waiting goes to", async (t) => {
  const lab = await Lab.ready(t);
  const asks = `${call("archive_session", {})} [[finish complete Merged.]]`;
  const long = await lab.thread(`@fixer Merge it\n[[steps 60]] ${asks}`);
  const short = await lab.thread(`@fixer Tag it\n${asks}`);
  const page = await lab.open();
  await page.goto(`${lab.origin}/needs-you`);
  for (const title of ["Merge it", "Tag it"]) await sees(row(page, title), "Archiving needs approval");
  await look(page, "archive-mark");

  await lab.visit(page, long);
  const card = page.locator(".card", { hasText: "The agent asks to archive this session" });
  const jump = button(page, "Question waiting");
  await sees(card, "Merged.");
  await look(page, "archive-card");
  await page.locator(".post").scrollIntoViewIfNeeded();
  await jump.waitFor();
  await audit(page, "question-waiting");
  await jump.click();
  await jump.waitFor({ state: "hidden" });
  await button(card, "Approve").click();
  await button(page, "Bring Back").waitFor();
  await look(page, "archived-thread");

  await lab.visit(page, short);
  await button(card, "Keep Session").click();
  await page.goto(`${lab.origin}/needs-you`);
  await sees(page, "Nothing needs you");
  await lab.status(short, "Complete");
});

test("a session is marked as done and as unread, and a blocked or waiting one carries on", async (t) => {
  const lab = await Lab.ready(t);
  const unknown = await lab.thread("@fixer Look around\n[[say Seen.]]");
  await lab.status(unknown, "Outcome unknown");
  const page = await lab.open();
  await lab.visit(page, unknown);
  await button(page, "Mark as Done").waitFor();
  await look(page, "outcome-unknown");
  await button(page, "Mark as Done").click();
  await page.locator("#side").getByRole("link", { name: /^All Sessions/ }).click();
  await page.getByRole("heading", { name: "Done 1", exact: true }).waitFor();
  await choose(row(page, "Look around"), "Mark as Unread");
  await sees(page, "Done 1 · 1 unread");
  await until(async () => (await page.title()).startsWith("(1)"));
  await choose(row(page, "Look around"), "Mark as Read");
  await page.getByRole("heading", { name: "Done 1", exact: true }).waitFor();

  const blocked = await lab.thread("@fixer Merge it\n[[finish blocked It needs a review.]]");
  const waits = call("wait_for", { kind: "event", name: "deployed" });
  const waiting = await lab.thread(`@fixer Watch it\n${waits} [[finish complete Watching.]]`);
  await sees(row(page, "Merge it"), "Blocked");
  await sees(row(page, "Watch it"), /waiting for .*deployed/);
  await look(page, "blocked-and-waiting");
  await choose(row(page, "Merge it"), "Carry on");
  await lab.status(blocked, "Outcome unknown");
  await lab.visit(page, waiting);
  await button(page, "Carry on").waitFor();
  await look(page, "waiting");
  await button(page, "Carry on").click();
  await page.locator(".ending").nth(1).waitFor();
});

test("a workflow is read and approved, runs on its event, and needs approving again once changed", async (t) => {
  const lab = await Lab.ready(t);
  const file = join(lab.project, ".reins/workflows/smoke.md");
  const write = (prompt) => writeFileSync(file, `---\non: emit deployed\nagent: fixer\n---\n\n${prompt}\n`);
  mkdirSync(join(file, ".."), { recursive: true });
  write("Try the live site. [[finish complete It works.]]");
  const page = await lab.open();
  const sheet = page.locator("#sheet");
  await page.locator("#side").getByRole("link", { name: /^shop/ }).click();
  await page.getByRole("link", { name: /smoke.*Needs approval/s }).click();
  await sees(sheet, "Try the live site.");
  await look(page, "workflow");
  await button(sheet, "Approve").click();
  await button(sheet, "Turn Off").waitFor();
  await page.keyboard.press("Escape");

  await lab.reins("emit", "deployed");
  await sees(row(page, "smoke"), "Fixer: It works.");
  write("Delete the live site.");
  await sees(page, "Changed: needs approval");
  await look(page, "workflow-changed");
  await page.getByRole("link", { name: /Changed: needs approval/ }).click();
  await sees(sheet, "Delete the live site.");
});

test("a project's form prepares New Chat's worktree, whose ending has proof and which Archive removes", async (t) => {
  const lab = Lab.empty(t);
  for (const name of ["git", "sh"]) symlinkSync(join("/bin", name), join(lab.env.PATH, name));
  const who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  writeFileSync(join(lab.project, ".gitignore"), ".env\nready\n");
  writeFileSync(join(lab.project, ".env"), "PORT=3000\n");
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Begin"]])
    execFileSync("git", [...who, ...args], { cwd: lab.project, stdio: "ignore" });
  await lab.startHost();
  await lab.addAgent("fixer");
  await lab.startWeb();

  const page = await lab.open();
  const dialog = page.getByRole("dialog");
  await button(page, "Settings").click();
  await button(screen(page).locator(".item", { has: page.locator(".text", { hasText: /^shop$/ }) }), "Edit…").click();
  await dialog.getByLabel("(copy)").fill(".env");
  await dialog.getByLabel("(setup)").fill("echo yes > ready");
  await look(page, "project-form");
  await button(dialog, "Save").click();
  await sees(screen(page), "echo yes > ready");

  await page.goto(`${lab.origin}/new`);
  await page.getByLabel("Folder").selectOption({ label: "A new worktree" });
  const work = `[[write total 0]] [[sh git add . && git ${who.join(" ")} commit -m Floor]] [[sh npm test]]`;
  await page.getByLabel("Message").fill(`Floor the total\n${work} [[finish complete Floored.]]`);
  await look(page, "new-worktree");
  await button(page, "Start").click();
  await sees(page.locator(".ending"), /1 file changed, \+1 −0 · 1 commit · 1 command failed: npm test/);
  await sees(page.locator(".ending .flag"), "npm test");
  await sees(page, "in a worktree");
  await look(page, "proof");
  const [{ folder }] = (await lab.reins("status")).sessions;
  const read = (name) => readFileSync(join(folder, name), "utf8");
  assert.deepEqual([read(".env"), read("ready")], ["PORT=3000\n", "yes\n"]);
  assert.ok(!existsSync(join(lab.project, "total")));

  await button(screen(page), "Archive").click();
  await until(() => !existsSync(folder));
  await button(page, "Bring Back").click();
  await until(() => existsSync(join(folder, "total")));
});
