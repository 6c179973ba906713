// A session's changes, files, pictures and live pages, with real git.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { button, Lab, screen, sees, until } from "./lab.js";
import { look } from "./looks.js";

const CART = `import { Item } from "./item";

/** The price of everything, less the discount. */
export function total(items: Item[], discount = 0): number {
  const sum = items.reduce((sum, item) => sum + item.price * item.count, 0);
  return sum - discount;
}
`;

/** A repository with one commit, and the page at the changes of a session in it. */
async function reviewing(t, edit) {
  const lab = await Lab.ready(t);
  const env = { HOME: lab.folder, PATH: "/usr/bin:/bin" };
  const git = (...args) => execFileSync("git", args, { cwd: lab.project, env, encoding: "utf8" }).trim();
  const write = (name, text) => {
    mkdirSync(dirname(join(lab.project, name)), { recursive: true });
    writeFileSync(join(lab.project, name), text);
  };
  symlinkSync("/usr/bin/git", join(lab.env.PATH, "git"));
  write("src/cart.ts", CART);
  git("init", "-qb", "main");
  git("config", "user.name", "Tester");
  git("config", "user.email", "tester@example.com");
  git("add", ".");
  git("commit", "-qm", "First");
  git("init", "-q", "--bare", "../remote");
  git("remote", "add", "origin", "../remote");
  edit(write, lab);
  const thread = await lab.thread("@fixer Fix the total [[finish complete Done.]]");
  await lab.status(thread, "Complete");
  const page = await lab.open();
  await lab.visit(page, thread);
  await button(screen(page), "Changes").click();
  const follow = (name) => screen(page).getByRole("link", { name }).click();
  return { lab, page, git, write, thread, follow };
}

test("a diff is read and commented on, and what was reviewed is committed and pushed", async (t) => {
  const { lab, page, git, write, thread, follow } = await reviewing(t, (put) => {
    put("src/cart.ts", CART.replace("sum - discount;", 'Math.max(0, sum - discount); // "never" below zero'));
    put("src/tag.html", "<script>alert(1)</script>\n");
  });
  await sees(page, "2 files · +2 −1");
  await look(page, "changes");
  await follow(/^cart.ts/);
  await sees(page.locator(".added mark"), "Math");
  await button(page, "Comment on Line 6…").click();
  await page.getByRole("textbox", { name: "Comment" }).fill("Should this warn too?");
  await look(page, "changes-comment");
  await button(page, "Post").click();
  await sees(screen(page), "Should this warn too?");
  await look(page, "changes-diff");
  const isQuoted = (it) => it.text?.includes("On line 6 of `src/cart.ts`:\n```\n  return Math.max(0,");
  await until(async () => (await lab.reins("show", thread)).some(isQuoted));
  await follow(/^Next File/);
  await sees(page, "alert");
  assert.equal(await screen(page).locator("script").count(), 0);
  await page.goBack();
  await page.goBack();

  const commit = async () => {
    await page.getByRole("textbox", { name: "Message" }).fill("Keep the total at zero or more");
    await button(page, "Commit").click();
  };
  await button(page, "Commit…").click();
  write("late.txt", "unseen\n");
  await commit();
  await sees(page.getByRole("dialog"), /no longer those that you reviewed/);
  await button(page, "Cancel").click();
  await sees(page, "3 files to commit");
  await look(page, "changes-refused");
  await button(page, "Commit…").click();
  await commit();
  await sees(page, "2 commits to push");
  await button(page, "Push").click();
  await button(page.getByRole("dialog"), "Push").click();
  await sees(page, "Pushed main to origin.");
  assert.equal(git("log", "-1", "--format=%s", "origin/main"), "Keep the total at zero or more");
});

test("files are browsed and paged, and a page follows its file and says when it cannot", async (t) => {
  const { lab, page, write, follow } = await reviewing(t, (put) => {
    put("docs/plan.md", "# Plan\n\n- [x] Find the bug\n");
    put("long, #1?.txt", Array.from({ length: 600 }, (_, index) => `row ${index + 1}\n`).join(""));
    put("app.bin", Buffer.alloc(3000));
  });
  await button(screen(page), "Files").click();
  await sees(page, "2.9 KiB");
  await look(page, "files");
  await follow(/^app.bin/);
  await sees(page, "A binary file of 2.9 KiB");
  await page.goBack();
  await follow(/^long/);
  await sees(page, "row 1");
  await page.reload();
  await button(page, "Comment on Line 1…").focus();
  await page.keyboard.press("End");
  write("long, #1?.txt", "longer row\n".repeat(600));
  await follow(/^Next Page/);
  await sees(page, /has changed since the page before/);
  await page.goBack();
  await page.goBack();

  await follow(/^docs/);
  await follow(/^plan.md/);
  await sees(page, "Find the bug");
  write("docs/.swap", "# Plan\n\n- [x] Find the bug\n- [ ] Add a test for\n  a **large** discount\n\n```ts\ntotal([], 5)\n```\n");
  renameSync(join(lab.project, "docs/.swap"), join(lab.project, "docs/plan.md"));
  await sees(page, "Add a test for a large discount");
  await look(page, "files-live");
  await lab.host.stop();
  await sees(page, /This is how it was at/);
  await look(page, "files-stale");
  write("docs/plan.md", "# Finished\n");
  await lab.startHost();
  await sees(screen(page), "Finished");
});

test("a picture is drawn, and an SVG is only text", async (t) => {
  const { page, follow } = await reviewing(t, (write, lab) => {
    copyFileSync(join(import.meta.dirname, "../../docs/images/web.png"), join(lab.project, "shot.png"));
    write("logo.svg", '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>\n');
  });
  await follow(/^shot.png/);
  await button(page, "Open File").click();
  await until(() => page.getByRole("img", { name: "shot.png" }).evaluate((it) => it.naturalWidth > 0));
  await look(page, "files-picture");
  await page.goBack();
  await page.goBack();
  await follow(/^logo.svg/);
  await button(page, "Open File").click();
  await sees(page.locator(".line:not(.added)"), "onload");
  assert.equal(await screen(page).locator("img").count(), 0);
});
