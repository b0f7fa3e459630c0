// Works every control of the run report in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { emberlens, folder, jsonOf, pageOf } from "./pages.js";

/** @typedef {import("playwright-core").Page} Page */

const MARKUP = "</script><img src=x onerror=alert(1)><a href=x>y</a>";
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
after(() => browser.close());

/**
 * Fails on any console message, uncaught error, dialog or request outside the folder while `use` has the page.
 * @param {string} file
 * @param {(page: Page) => Promise<void>} use
 */
async function withPage(file, use) {
  const page = await browser.newPage({ offline: true });
  /** @type {string[]} */
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on(
    "request",
    (request) =>
      request.url().startsWith(pathToFileURL(folder).href) ||
      request.url().startsWith("data:") ||
      faults.push(`request: ${request.url()}`),
  );
  try {
    await page.goto(pathToFileURL(file).href);
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

/** @type {(page: Page, name: string) => Promise<unknown>} */
const drawn = (page, name) => page.waitForSelector(`[data-view="${name}"].current[aria-busy="false"]`);

/** @type {(page: Page, name: string) => Promise<import("playwright-core").Locator>} */
async function visit(page, name) {
  await page.locator(`nav a[href="#${name}"]`).press("Enter");
  await drawn(page, name);
  return page.locator(".view.current");
}

/**
 * Visits every view and works its controls. Gives the views' names, each with its number of drawn charts.
 * @param {Page} page
 */
async function tour(page) {
  /** @type {Record<string, number>} */
  const charts = {};
  for (const name of (await page.locator("nav a").allTextContents()).map((text) => text.toLowerCase())) {
    const view = await visit(page, name);
    for (const button of await view.locator(".zoom button").all()) await button.press("Enter");
    for (const slider of await view.locator('input[type="range"]').all()) await slider.press("End");
    for (const menu of await view.locator("select").all()) await menu.selectOption({ index: 2 });
    for (const heading of await view.locator("th:nth-child(-n + 2) button").all()) await heading.press("Enter");
    for (const link of await view.locator(".chooser tr:last-child a").all()) await link.press("Enter");
    await drawn(page, name);
    for (const box of await view.locator('input[type="search"]').all()) await box.fill("a");
    for (const box of await view.locator('input[type="checkbox"]').all()) await box.press("Space");
    for (const node of await view.locator(".plan button:last-child").all()) await node.press("Enter");
    await page.locator("#theme").press("Enter");
    charts[name] = await view.locator(".chart:has(.main-svg)").count();
  }
  assert.deepEqual(await page.locator("dfn:not([aria-description])").allTextContents(), []);
  return charts;
}

const USUAL = { overview: 1, simulation: 3, timeline: 1, stages: 2, cluster: 8, sql: 0, details: 0 };

for (const [log, charts] of Object.entries({
  "ci/run-01.zstd": { ...USUAL, cluster: 7 },
  "jobs/demo.zstd": USUAL,
  "jobs/failed.zstd": { ...USUAL, cluster: 7 },
  "streaming.zstd": { ...USUAL, cluster: 7, streaming: 3 },
  "jobs/no-jobs.zstd": { overview: 0, simulation: 0, timeline: 1, stages: 0, cluster: 6, details: 0 },
})) {
  test(`every view of ${log} works`, () =>
    withPage(pageOf(`testdata/${log}`), async (page) => assert.deepEqual(await tour(page), charts)));
}

test("a million tasks make a small page that keeps the outliers", async () => {
  const file = join(folder, "large.html");
  execSync(`node "${import.meta.dirname}/large-log.js" 1000000 500 50 | "${emberlens}" - -o "${file}"`);
  assert.ok(statSync(file).size < 5_000_000, `${statSync(file).size} bytes`);
  await withPage(file, async (page) => {
    const { sql: _, ...withoutSql } = USUAL;
    assert.deepEqual(await tour(page), { ...withoutSql, cluster: 7 });
    /** @type {import("../../../src/render/html/script/timeline.js").Timeline} */
    const { tasks } = JSON.parse((await page.locator('[data-view="timeline"] script').textContent()) ?? "");
    const counted = tasks.reduce((sum, task) => sum + task[4], 0);
    assert.deepEqual([counted, tasks.filter((task) => task[8] === "outlier").length], [1_000_000, 500]);
  });
});

test("markup in every kind of name stays text", async () => {
  const names =
    /"(App Name|Stage Name|Host|Description|Message|description|nodeName|simpleString|spark\.job\.description)":"/g;
  const plain = execFileSync("zstd", ["-dc", "testdata/jobs/failed.zstd"], { encoding: "utf8" });
  const log = join(folder, "markup");
  writeFileSync(log, plain.replace(names, `$&${MARKUP} `).replaceAll("parse_amount", "<b>bold</b>"));
  await withPage(pageOf(log), async (page) => {
    await tour(page);
    assert.ok((await page.title()).startsWith(MARKUP));
    assert.ok((await (await visit(page, "sql")).locator("aside").innerText()).includes(MARKUP));
    assert.ok((await (await visit(page, "details")).innerText()).includes(MARKUP));
    assert.match((await (await visit(page, "timeline")).locator(".chart").textContent()) ?? "", /UDF <b>bold/);
    assert.equal(await page.locator("img, svg a, a[href=x]").count(), 0);
  });
});

/** @type {(name: string, use: (page: Page) => Promise<void>) => void} */
const onDemo = (name, use) => test(name, () => withPage(pageOf("testdata/jobs/demo.zstd"), use));

onDemo("a finding leads to its stage, and on to the task that caused it", async (page) => {
  await page.locator(".finding a").first().click();
  await drawn(page, "stages");
  assert.match(await page.locator(".current .chosen h2").innerText(), /join on customer_id/);
  await page.getByRole("link", { name: "On the timeline" }).click();
  await drawn(page, "timeline");
  assert.match(await page.locator(".current output").innerText(), / to /);
  const flag = await page.locator(".current .point").first().boundingBox();
  assert.ok(flag);
  await page.mouse.move(flag.x - 20, flag.y + flag.height / 2);
  assert.match(await page.locator("#tooltip").innerText(), /^Task \d+ of stage \d+ \(outlier\)/);
  await page.mouse.click(flag.x - 20, flag.y + flag.height / 2);
  await drawn(page, "stages");
});

onDemo("a term explains itself on focus", async (page) => {
  await page.locator(".current dfn", { hasText: "critical path" }).focus();
  assert.match(await page.locator("#tooltip").innerText(), /unlimited executors/);
  await page.keyboard.press("Escape");
  assert.ok(await page.locator("#tooltip").isHidden());
});

onDemo("the slider shows the figures of the JSON report", async (page) => {
  const report = jsonOf("testdata/jobs/demo.zstd");
  const { executors, wall_ms } = report.simulation.at(-1);
  const view = await visit(page, "simulation");
  await view.locator("input").press("End");
  const [size, time, , , , fixed] = await view.locator(".tiles dd").allInnerTexts();
  assert.deepEqual([size, time], [`${executors} executors`, `${(wall_ms / 1000).toFixed(1)}s`]);
  assert.ok(Number.parseFloat(fixed) < Number.parseFloat(time));
});

onDemo("stages sort by value and can be searched", async (page) => {
  const view = await visit(page, "stages");
  const times = view.locator(".chooser tbody tr:visible td:nth-child(3)");
  const heading = view.getByRole("button", { name: /^Time/ });
  await heading.click();
  await heading.click();
  const keys = await times.evaluateAll((cells) => cells.map((cell) => Number(cell.dataset.key)));
  assert.deepEqual(
    keys,
    keys.toSorted((a, b) => a - b),
  );
  await view.locator("input").fill("JOIN customer");
  assert.ok(keys.length > 1);
  assert.equal(await times.count(), 1);
});

onDemo("dragging in one cluster graph zooms them all", async (page) => {
  const view = await visit(page, "cluster");
  const ticks = () => view.locator('[data-chart="shuffle"] .xtick').allTextContents();
  const [before, chart] = [await ticks(), await view.locator(".chart").first().boundingBox()];
  assert.ok(chart);
  await page.mouse.move(chart.x + 200, chart.y + 100);
  await page.mouse.down();
  await page.mouse.move(chart.x + 300, chart.y + 100, { steps: 4 });
  await page.mouse.up();
  await view.locator("output", { hasText: " to " }).waitFor();
  assert.notDeepEqual(await ticks(), before);
  await page.keyboard.press("0");
  assert.deepEqual(await ticks(), before);
});

onDemo("printing draws the views that were never visited", async (page) => {
  await drawn(page, "overview");
  await page.pdf();
  assert.equal(await page.locator(".chart:not(:has(.main-svg))").count(), 0);
});

test("in a notebook's frame, links lead to views and leave the notebook alone", async () => {
  const report = readFileSync(pageOf("testdata/jobs/demo.zstd"), "utf8").replace(
    "<head>",
    '<head><base href="about:srcdoc">',
  );
  const [notebook, escaped] = [
    join(folder, "notebook.html"),
    report.replaceAll("&", "&amp;").replaceAll('"', "&quot;"),
  ];
  writeFileSync(
    notebook,
    `<meta charset="utf-8"><iframe sandbox="allow-scripts" width="1000" height="700" srcdoc="${escaped}"></iframe>`,
  );
  await withPage(notebook, async (page) => {
    const frame = page.frameLocator("iframe");
    await frame.locator(".finding a").first().click();
    await frame.locator(".current .chosen h2", { hasText: "join on customer_id" }).waitFor();
    await frame.locator(".current input").fill("stage 3");
    assert.equal(await frame.locator(".current .chooser tbody tr:visible").count(), 1);
    assert.ok(page.url().endsWith("notebook.html"));
  });
});
