// Machines and Telemetry, from real runs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Lab, screen, sees, until } from "./lab.js";
import { look } from "./looks.js";

test("runs appear as they end, and are charted beside the machine's readings", async (t) => {
  const lab = await Lab.ready(t);
  await lab.addAgent("scout");
  await lab.addAgent("writer");
  const page = await lab.open();
  await page.locator("#side").getByRole("link", { name: "Machines" }).click();
  await sees(page, "No run has ended here yet.");
  for (const post of [
    "@fixer Fix the total\n[[used 123450 6000]] [[sh /bin/sleep 1]]",
    "@scout Check the links\n[[used 45000 900]]",
    "@writer Draft the notes\n",
  ]) {
    await lab.status(await lab.thread(`${post} [[finish complete Done.]]`), "Complete");
  }
  await lab.thread("@fixer Build the site\n[[sh /bin/sleep 600]]");
  await sees(page, "@writer · Draft the notes");
  await sees(page, "1 run going");
  await look(page, "machines");

  await screen(page).getByRole("link", { name: /^Telemetry/ }).click();
  await sees(page, "Leaves out 1 of 3 runs");
  const days = page.getByRole("img", { name: /^Tokens, .*@fixer 129.\dk/ });
  const stacked = days.locator("[data-shade]");
  const [fixer, scout] = await stacked.evaluateAll((parts) => parts.map((it) => it.getBBox().height));
  assert.ok(fixer > scout * 2.5 && scout > 0, `${fixer} and ${scout}`);
  const cpu = page.locator('[data-key$="/cpu"]');
  await until(async () => (await cpu.locator("[data-shade]").count()) > 2);
  await look(page, "telemetry");
  await page.getByRole("link", { name: /Build the site.*sleep/s }).scrollIntoViewIfNeeded();
  await look(page, "telemetry-machine");

  await lab.host.stop();
  await sees(page, /Stale: last read at/);
  assert.match(await cpu.getAttribute("class"), /dimmed/);
  await look(page, "telemetry-stale");
});
