// Takes a screen at both widths and in both themes, audits it with axe-core, and holds it to the page's rules of looks.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { NARROW, WIDE } from "./lab.js";

export async function look(page, name) {
  await page.mouse.move(0, 0);
  for (const viewport of [NARROW, WIDE]) {
    await page.setViewportSize(viewport);
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      await audit(page, `${name}-${viewport.width}-${colorScheme}`);
    }
  }
}

export async function audit(page, name) {
  if (process.env.REINS_SHOTS) {
    mkdirSync(process.env.REINS_SHOTS, { recursive: true });
    await page.screenshot({ path: join(process.env.REINS_SHOTS, `${name}.png`) });
  }
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations, passes } = await page.evaluate(() =>
    window.axe.run({ rules: { "target-size": { enabled: true } } }),
  );
  const found = violations.flatMap((rule) =>
    rule.nodes.map((node) => `${rule.id}: ${node.html} ${node.failureSummary}`),
  );
  assert.deepEqual(found, [], name);
  assert.ok(
    passes.some((rule) => rule.id === "color-contrast"),
    `${name}: axe saw no text`,
  );
  assert.deepEqual(await page.evaluate(misfits), [], name);
}

/** What sticks out of the window sideways, or is in colour without needing the person. */
function misfits() {
  const isColour = (value) => {
    const [red, green, blue] = value.match(/[\d.]+/g).map(Number);
    return Math.max(red, green, blue) - Math.min(red, green, blue) > 12;
  };
  const shown = [...document.body.querySelectorAll("*")].filter((it) => it.checkVisibility());
  const wrong = shown.filter((it) => {
    const { color, backgroundColor, borderTopColor } = getComputedStyle(it);
    const mayBeColour = it.closest('.attention, .line, .flag, [data-jump], .problem, [aria-invalid="true"]');
    const sticksOut = !it.closest(".sideways > *, .swipe") && it.getBoundingClientRect().right > innerWidth + 1;
    return sticksOut || (!mayBeColour && [color, backgroundColor, borderTopColor].some(isColour));
  });
  return wrong.map((it) => it.outerHTML.slice(0, 120));
}
