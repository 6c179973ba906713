// Search, from the sidebar to a thread.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, Lab, reply, screen, sees, until } from "./lab.js";
import { look } from "./looks.js";

async function search(page, text) {
  await page.locator("#side").getByRole("link", { name: "Search", exact: true }).click();
  await screen(page).getByLabel("Search for").fill(text);
  await page.keyboard.press("Enter");
}

test("matches are bold, follow the board, lead to their thread, and come from the cache offline", async (t) => {
  const lab = await Lab.ready(t);
  const thread = await lab.thread(
    "@fixer The total goes negative\n[[say I clamped applyDiscount in src/cart.rs, so 合計金額 stays at zero.]]" +
      " [[finish complete Done.]]",
  );
  await lab.status(thread, "Complete");
  const page = await lab.open();
  await page.locator("#side").getByRole("link", { name: "Search", exact: true }).click();
  await screen(page).getByLabel("Search for").waitFor();
  await look(page, "search-empty");
  await search(page, '"discount" (src/cart.rs');
  await sees(page, "@fixer · ");
  const hits = screen(page).locator('[data-key^="hit-"]');
  assert.deepEqual(await hits.first().locator("strong").allTextContents(), ["Discount", "src/cart.rs"]);

  await lab.thread("Is the <b>discount</b> in src/cart.rs tested?");
  await sees(page, "Is the <b>discount</b>");
  await page.reload();
  await until(async () => (await hits.count()) === 3);
  await look(page, "search");
  await hits.nth(1).getByRole("link").click();
  await reply(page).waitFor();
  await sees(page, "I clamped applyDiscount");
  assert.ok(page.url().endsWith(thread));

  await page.goBack();
  await button(screen(page), "Search…").click();
  await page.getByRole("dialog").getByLabel("Search for").fill("金額");
  await page.keyboard.press("Enter");
  await until(async () => (await hits.locator("strong").allTextContents()).join() === "金額,金額");
  await lab.host.stop();
  await sees(page, "Searched only this device's cache");
  assert.equal(await hits.count(), 2);
  await look(page, "search-offline");
  await search(page, "..");
  await sees(page, "Nothing was found");
});

test("a long list says that there are more, and shows them", async (t) => {
  const lab = await Lab.ready(t);
  const thread = await lab.thread("note 0");
  for (let number = 1; number <= 100; number++) await lab.reins("post", thread, `note ${number}`);
  const page = await lab.open();
  await search(page, "note");
  await sees(page, "note 100");
  await sees(page, "There are more");
  const first = screen(page).locator('[data-key^="hit-"] .text', { hasText: /^note 0$/ });
  assert.equal(await first.count(), 0);
  await button(page, "Show Earlier").click();
  await first.waitFor();
  assert.equal(await page.getByText("There are more").count(), 0);
});
