// Every screen at both widths and in both themes: audited by axe-core, and held to the page's rules of looks.

import { join } from "node:path";
import { test } from "node:test";
import { Lab, button, reply, screen, sees } from "./lab.js";
import { audit, look } from "./looks.js";

const MARKDOWN = `## What I found

The total goes **below zero** when a discount is *larger* than the subtotal. See [the report](https://example.com/a).

1. \`amountDue\` subtracts with no floor
   - [x] reproduced with a gift card
   - [ ] not yet with ~~coupons~~ vouchers
2. No test covers it

> A total is never negative.

\`\`\`ts
export const amountDue = (subtotal: number, discount: number) => Math.max(0, subtotal - discount);
\`\`\`

| Subtotal | Discount | Before | After |
|---|---|---|---|
| 40.00 | 50.00 | -10.00 | 0.00 |

---

That is all.`;

test("the screens before there is any work", async (t) => {
  const lab = Lab.empty(t);
  await lab.startWeb();
  const stranger = await (await lab.browser()).newPage();
  await stranger.goto(lab.origin);
  await sees(stranger, "This browser has not been let in");
  await look(stranger, "no-link");
  await stranger.goto(`${lab.origin}/nowhere`);
  await look(stranger, "missing");

  const page = await lab.open();
  await sees(page, "Connect to your agents");
  await look(page, "unpaired");
  await button(screen(page), "Scan or Paste a Code…").click();
  await page.getByLabel("Pairing code").fill("https://example.com/menu");
  await button(page, "Continue").click();
  await page.locator("[aria-invalid=true]").waitFor();
  await look(page, "foreign-code");

  await lab.startHost();
  await page.goto(`${lab.origin}/needs-you`);
  await sees(page, "Add a project to begin");
  await look(page, "first-run");
  await lab.addAgent("fixer");
  await sees(page, "Nothing needs you");
  await look(page, "empty");
  await page.goto(`${lab.origin}/new`);
  await page.getByLabel("Message").waitFor();
  await look(page, "new-chat");

  await page.goto(`${lab.origin}/settings`);
  await sees(page, "@fixer");
  await look(page, "settings");
  await button(page, "Add an Agent…").click();
  await look(page, "add-agent");
  await button(page, "Cancel").click();
  await button(page.locator(".item", { hasText: "Permissions and limits" }), "Edit Limits…").click();
  await look(page, "limits");
  await button(page, "Cancel").click();
  await button(page, "Pair a Device…").click();
  await page.getByRole("img", { name: "The pairing code, as a QR code" }).waitFor();
  await look(page, "pairing");
});

test("the screens of a busy day, and of a host and a page that have gone", async (t) => {
  const lab = await Lab.ready(t);
  await lab.addAgent("scout", { dir: join(lab.folder, "website") });
  const start = async (text, status) => {
    const thread = await lab.thread(text);
    await lab.status(thread, status);
    return thread;
  };
  const written = await start(
    `@fixer why is the total negative?\n[[say ${MARKDOWN}]] [[finish complete Found it.]]`,
    "Complete",
  );
  await start("@scout check the links\n[[finish nothing_to_do All 212 links work.]]", "Nothing to do");
  await start(
    "@scout move the blog\n[[finish needs_answer Should the old addresses redirect?]]",
    "Waiting on your answer",
  );
  const steps = "[[step read package.json]] [[output 900]] [[sh exit 1]] [[begin edit checkout.ts]]";
  const working = await start(
    `@fixer upgrade the payment library\n[[say Starting on it.]] ${steps} [[await never]]`,
    "Working",
  );
  const asking = await start(
    "@fixer clean the build\n[[step search dist]] [[ask rm -rf dist && npm run build]]",
    "Waiting on you",
  );

  const page = await lab.open();
  await sees(page, "Fixer asks to run a command");
  await look(page, "home");
  await page.goto(`${lab.origin}/needs-you`);
  await sees(page, "Fixer asks to run a command");
  await look(page, "needs-you");
  await page.goto(`${lab.origin}/sessions`);
  await sees(page, "Done 2 · 2 unread");
  await look(page, "sessions");
  await page.getByRole("button", { name: /^Actions for .*upgrade/ }).click();
  await audit(page, "menu");
  await page.keyboard.press("Escape");
  await page.locator("#side").getByRole("link", { name: /^shop/ }).click();
  await page.getByRole("heading", { name: "shop" }).waitFor();
  await look(page, "project");

  await lab.visit(page, written);
  await sees(page, "Found it.");
  await look(page, "markdown");
  await lab.visit(page, asking);
  await button(page, "Allow").waitFor();
  await look(page, "card");
  await lab.visit(page, working);
  await reply(page).fill("Keep the old API working.");
  await button(page, "Send").click();
  await button(page, "Withdraw").waitFor();
  await reply(page).fill("And ask @");
  await button(page, "@fixer").waitFor();
  await look(page, "working");
  await reply(page).fill("");
  await page.locator(".run a").click();
  await sees(page.locator("#sheet"), "Reading package.json");
  await look(page, "steps");
  await page
    .locator("#sheet")
    .getByRole("link", { name: /cat build.log/ })
    .click();
  await sees(page, "One more line");
  await look(page, "output");

  await page.goto(`${lab.origin}/sessions`);
  await sees(page, "Fixer asks to run a command");
  await lab.host.stop("SIGKILL");
  await sees(page, "Last heard from studio");
  await look(page, "host-gone");
  await lab.web.stop();
  await sees(page, "This page is not connected to Reins");
  await look(page, "page-gone");
});

test("limits are edited, a held post is run anyway, and spent work waits, branches or moves on", async (t) => {
  const lab = await Lab.ready(t);
  await lab.addAgent("scout");
  const page = await lab.open();
  const dialog = page.getByRole("dialog");
  await button(page, "Settings").click();
  await button(page, "Edit Limits…").click();
  await dialog.getByLabel("max_runs_per_hour").fill("one");
  await button(dialog, "Save").click();
  await sees(dialog.getByRole("alert"), "must be a number");
  await dialog.getByLabel("max_runs_per_hour").fill("1");
  await button(dialog, "Save").click();
  await sees(page, "max_runs_per_hour = 1");

  const plan = "[[plan done:Find the total | doing:Add a floor | Run the tests]]";
  const thread = await lab.thread(`@fixer Fix the total\n${plan} [[used 12345 600]] [[finish partly_done Found it.]]`);
  await lab.visit(page, thread);
  await sees(page, "12.3k tokens in");
  await lab.reins("post", thread, "[[allowance 3600]]");
  await sees(page, "reached its hourly limit");
  await look(page, "hourly-limit");
  await button(page, "Run anyway").click();
  await button(page, "Continue with @scout").waitFor();
  await look(page, "allowance");
  await button(page, "Continue at the reset").click();
  await lab.status(thread, "Waiting");
  await button(screen(page), "Stop").click();
  await button(page, "Continue with @scout").click();
  await page.getByRole("link", { name: /carries on the work/ }).click();

  await page.locator(".ending").first().getByRole("button").click();
  await page.getByText("Branch from Here…").first().click();
  await dialog.getByLabel("Message").fill("Another way");
  await button(dialog, "Branch").click();
  await sees(page, "This is a branch of");
});
