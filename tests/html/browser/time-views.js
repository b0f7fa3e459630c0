// Prints how long a report takes from being opened at each view until that view is painted: node time-views.js FILE

import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
for (const view of ["overview", "simulation", "timeline", "stages", "cluster", "details"]) {
  const page = await browser.newPage();
  await page.goto(`${pathToFileURL(process.argv[2])}#${view}`);
  await page.waitForSelector('.current[aria-busy="false"]');
  const ms = await page.evaluate(async () => {
    for (const _frame of [1, 2]) await new Promise(requestAnimationFrame);
    return Math.round(performance.now());
  });
  console.log(`${view}: ${ms} ms`);
  await page.close();
}
await browser.close();
