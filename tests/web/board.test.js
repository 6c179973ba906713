// Several agents in one thread: who is at work, who waits, and what they leave to look at.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Lab, button, call, choose, reply, screen, sees, until } from "./lab.js";
import { look } from "./looks.js";

test("/spawn is suggested, and three runs fold into a line that opens, stops one and closes on typing", async (t) => {
  const lab = await Lab.ready(t);
  const page = await lab.open();
  await lab.visit(page, await lab.thread("@fixer Ship the checkout\n[[begin edit checkout.ts]] [[await never]]"));
  await reply(page).fill("/");
  await button(page, "/despawn").waitFor();
  await look(page, "spawn");
  for (const task of ["scout [[begin search discount]]", "tester [[begin run npm test]]"]) {
    await reply(page).fill("/s");
    await button(page, "/spawn").click();
    await until(async () => (await reply(page).inputValue()) === "/spawn ");
    await reply(page).fill(`/spawn ${task} [[await never]]`);
    await button(page, "Send").click();
    await until(async () => (await reply(page).inputValue()) === "");
  }

  const [fold, scout] = [page.locator(".fold"), page.locator(".run", { hasText: "Scout: Searching" })];
  await sees(fold, "3 agents working");
  await scout.waitFor({ state: "hidden" });
  await look(page, "folded");
  await button(page, "3 agents working").click();
  await scout.waitFor();
  assert.equal(await fold.getAttribute("aria-expanded"), "true");
  await look(page, "unfolded");

  await button(scout, "Stop").click();
  await sees(fold, "2 agents working");
  await sees(page, "Stopped by you");
  const tester = page.locator(".run", { hasText: "Tester: Running npm test" });
  assert.ok(await tester.isVisible());
  await reply(page).pressSequentially("/despawn t");
  await tester.waitFor({ state: "hidden" });
  await button(page, "@tester").click();
  await button(page, "Send").click();
  await fold.waitFor({ state: "detached" });
  await sees(page.locator(".run"), "Fixer: Editing checkout.ts");
});

test("an estimate has a bar, and waiting and late lines come and go", async (t) => {
  const lab = await Lab.ready(t);
  await lab.addAgent("scout");
  await lab.addAgent("lead");
  const page = await lab.open();
  const promise = call("post_message", { text: "Upgrading the library.", expect: "40m" });
  const thread = await lab.thread(`@fixer Upgrade it\n${promise} [[begin edit pay.ts]] [[await go]] [[say Upgraded.]]`);
  await lab.visit(page, thread);
  await sees(page.locator(".run"), /\d+ of ~40 min/);
  await page.locator(".run progress").waitFor();

  const waits = call("post_message", { text: "I need the upgrade first.", waiting_on: "fixer" });
  await lab.reins("post", thread, `@scout Check it\n${waits} [[finish complete Asked.]]`);
  const waiting = page.locator(".notice", { hasText: /Scout waiting for Fixer since \d+:\d\d/ });
  await waiting.waitFor();
  const late = call("post_message", { text: "A plan is coming.", expect: "1s" });
  await lab.reins("post", thread, `@lead Plan it\n${late} [[await never]]`);
  await sees(page.locator(".notice.attention"), /Lead .* late: said it'd report by \d+:\d\d/);
  await page.locator(".fold").click();
  await look(page, "standing");

  lab.release("go");
  await sees(page, "Upgraded.");
  await waiting.waitFor({ state: "detached" });
});

test("a reaction is added and taken back, and wakes nobody", async (t) => {
  const lab = await Lab.ready(t);
  const page = await lab.open();
  const thread = await lab.thread(`@fixer Fix it\n${call("react", { emoji: "👍" })} [[finish complete Fixed.]]`);
  await lab.status(thread, "Complete");
  await lab.visit(page, thread);
  const [post, dialog] = [page.locator(".post"), page.getByRole("dialog")];
  await post.getByRole("img", { name: "Fixer reacted with 👀" }).waitFor();
  await choose(post, "React…");
  await dialog.getByLabel("Reaction").selectOption("👍");
  await button(dialog, "React").click();
  await sees(post, "👍 2");
  await look(page, "reactions");

  await choose(post, "React…");
  await dialog.getByLabel("Reaction").selectOption({ label: "Take back 👍" });
  await button(dialog, "React").click();
  await sees(post, "👍 Fixer");
  assert.equal(await page.locator(".ending").count(), 1);
  assert.equal(await page.locator(".run").count(), 0);
});

test("a shown file needs the person until they look, and opens as it was", async (t) => {
  const lab = await Lab.ready(t);
  writeFileSync(join(lab.project, "plan.md"), "Floor the total at <b>zero</b>.\n");
  const show = call("show_file", { path: "plan.md", note: "Is the floor right?" });
  const thread = await lab.thread(`@fixer Plan it\n${show} [[write plan.md later]] [[finish complete Planned.]]`);
  const page = await lab.open();
  await page.goto(`${lab.origin}/needs-you`);
  await sees(page, "Fixer: plan.md");
  await page.locator(`a[href$="/${thread}"]`).click();
  await sees(page, "Fixer asks you to look at plan.md");
  await lab.status(thread, "Complete");
  await look(page, "shown-file");
  await button(screen(page), "Open").click();
  await sees(page.locator("#sheet"), "Floor the total at <b>zero</b>.");
  await look(page, "shown-file-open");
});

test("an agent's screen sends it a direct message, and lists what it has not had", async (t) => {
  const lab = await Lab.ready(t);
  const page = await lab.open();
  const agent = page.locator("#side").getByRole("link", { name: /^@fixer/ });
  await agent.click();
  await sees(page, "It has had every post that was meant for it.");
  await page.getByLabel("Message").fill("Tidy up [[say Busy.]] [[await go]]");
  await button(page, "Start").click();
  await sees(page.locator(".paragraph"), "Busy.");
  await reply(page).fill("And the docs");
  await button(page, "Send").click();

  await sees(agent, "1 in its inbox");
  await agent.click();
  await screen(page).getByRole("link", { name: /And the docs.*Queued/s }).waitFor();
  await look(page, "inbox");
  lab.release("go");
  await sees(page, "It has had every post that was meant for it.");
});
