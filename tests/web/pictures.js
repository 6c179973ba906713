// Takes the pictures in docs/images, of scripted agents: tests/web/run tests/web/pictures.js

import { join } from "node:path";
import { Lab, NARROW, button, reply, sees } from "./lab.js";

const path = (name) => join(import.meta.dirname, "../../docs/images", name);
let close;
try {
  const lab = Lab.empty({ after: (it) => (close = it) });
  await lab.startHost();
  await lab.addAgent("fixer", { story: true });
  await lab.addAgent("builder");
  await lab.addAgent("scout", { dir: join(lab.folder, "website") });
  await lab.startWeb();
  const threads = [
    ["@scout Check the links on the pricing page\n[[finish nothing_to_do Every link works.]]", "Nothing to do"],
    ["@builder Add an index on orders\n[[finish complete Added the index, with a migration.]]", "Complete"],
    [
      "@scout Move the blog to /writing\n[[finish needs_answer Should the old addresses redirect?]]",
      "Waiting on your answer",
    ],
    ["@builder Upgrade the payment library\n[[steps 11]] [[begin edit payments.ts]] [[await never]]", "Working"],
    ["@fixer A large discount makes the total negative. Please fix it.", "Waiting on you"],
  ];
  let thread;
  for (const [text, status] of threads) await lab.status((thread = await lab.thread(text)), status);

  const page = await lab.open({ viewport: { width: 1100, height: 660 }, deviceScaleFactor: 2 });
  await page.goto(`${lab.origin}/sessions`);
  await sees(page, "Done 2");
  await page.screenshot({ path: path("web.png") });

  for (const [name, colorScheme, viewport] of [
    ["web-thread.png", "dark", { width: 1100, height: 740 }],
    ["web-narrow.png", "light", NARROW],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    await lab.visit(page, thread);
    await button(page, "Allow").waitFor();
    await reply(page).blur();
    await page.mouse.move(0, 0);
    await page.screenshot({ path: path(name) });
  }
} finally {
  await close();
}
