// Whole tasks as users do them, in two browsers at three widths. Each ends on a figure that the JSON confirms.
// They use Puppeteer, since Playwright drives only its own build of Firefox.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launch } from "puppeteer-core";
import { folder, jsonOf, pageOf } from "./pages.js";

/** @typedef {import("puppeteer-core").Page} Page */

const [DEMO, LOSS] = ["testdata/jobs/demo.zstd", "testdata/jobs/executor-loss.zstd"];
const COMPARE = ["compare", "testdata/gate/base.zstd", "testdata/gate/lost-broadcast.zstd"];
const FLEET = ["batch", DEMO, "testdata/ci", "testdata/jobs/failed.zstd", "--no-cache", "--price-core-hour=100"];
const [report, lossReport, comparison, fleet] = [jsonOf(DEMO), jsonOf(LOSS), jsonOf(...COMPARE), jsonOf(...FLEET)];
const [demoPage, lossPage, comparisonPage] = [pageOf(DEMO), pageOf(LOSS), pageOf(...COMPARE)];
const fleetPage = pageOf(...FLEET, "--reports", join(folder, "site"));
const SHOWN_ROWS = ".current .sortable tbody tr:not([hidden])";

/** @type {(items: any[], key: (item: any) => number) => any} */
const largest = (items, key) => items.toSorted((a, b) => key(b) - key(a))[0];
/** @type {(ms: number) => string} */
const seconds = (ms) => `${(ms / 1000).toFixed(1)}s`;
/** @type {(shown: string, value: number) => void} */
const assertAbout = (shown, value) =>
  assert.ok(Math.abs(Number.parseFloat(shown) / value - 1) < 0.01, `${shown} for ${value}`);

/** @type {(page: Page, selector: string) => Promise<string[]>} */
const texts = (page, selector) =>
  page.$$eval(selector, (found) => found.map((part) => part.firstChild?.textContent ?? ""));
/** @type {(page: Page, selector: string) => Promise<string>} */
const text = (page, selector) => page.$eval(selector, (found) => found.textContent);
/** @type {(page: Page, selector: string, start: string) => Promise<unknown>} */
const shows = (page, selector, start) =>
  page.waitForFunction(
    (where, what) => document.querySelector(where)?.textContent.startsWith(what),
    {},
    selector,
    start,
  );
/** @type {(page: Page, name: string) => Promise<unknown>} */
const drawn = (page, name) => page.waitForSelector(`[data-view="${name}"].current[aria-busy="false"]`);
/** @type {(page: Page, name: string) => Promise<unknown>} */
const visit = (page, name) => page.click(`nav a[href="#${name}"]`).then(() => drawn(page, name));
/** @type {(page: Page, name: string) => Promise<unknown>} */
const reload = (page, name) => page.reload().then(() => drawn(page, name));
/** @type {(page: Page, selector: string, name: string) => Promise<unknown>} */
const open = (page, selector, name) =>
  Promise.all([page.waitForNavigation(), page.click(selector)]).then(() => drawn(page, name));

/** @type {(page: Page, heading: string) => Promise<void>} */
async function sortBy(page, heading) {
  const column = (await texts(page, ".current .sortable th button")).indexOf(heading);
  await (await page.$$(".current .sortable th button"))[column].click();
}

/** @type {(page: Page, query: string) => Promise<void>} */
async function search(page, query) {
  await page.$eval(".current input", (box) => box.select());
  await page.type(".current input", query);
}

/** @param {Page} page */
async function seeEveryViewWhole(page) {
  for (const name of await texts(page, "nav a")) {
    await visit(page, name.toLowerCase());
    const outside = await page.$$eval(
      "nav > *, .current :is(.card, .table, pre, .chart, .main-svg, h2, dd)",
      (parts) => {
        const isOutside = (/** @type {Element} */ part) =>
          part.getBoundingClientRect().right > document.documentElement.clientWidth + 1;
        return parts.filter(isOutside).map((part) => part.outerHTML.slice(0, 80));
      },
    );
    assert.deepEqual(outside, [], name);
  }
}

/** @param {Page} page */
async function lookUpStages(page) {
  await visit(page, "stages");
  await page.$eval(".current .table", (table) => table.scrollTo(0, 500));
  await sortBy(page, "Time");
  assert.equal(await page.$eval(".current .table", (table) => table.scrollTop), 0);
  assert.equal(await text(page, `${SHOWN_ROWS} a`), String(largest(report.stages, (stage) => stage.duration_ms).id));
  await search(page, "stage 3");
  await page.click(`${SHOWN_ROWS} a`);
  await shows(page, ".current .chosen h2", "Stage 3:");
  await reload(page, "stages");
  assert.deepEqual(await texts(page, `${SHOWN_ROWS} a`), ["3"]);
  const { task_ms } = report.stages.find((/** @type {{ id: number }} */ stage) => stage.id === 3);
  assert.equal((await texts(page, ".current .tiles dd"))[2], seconds(task_ms.max));
  await page.evaluate(() => history.back());
  await shows(page, ".current .chosen h2", `Stage ${largest(report.stages, (stage) => stage.core_ms).id}:`);
  await search(page, "stage 52");
  assert.match(await text(page, '.current [role="status"]'), /^None of/);
  await search(page, "o");
  await page.focus(`${SHOWN_ROWS} a`);
  await page.keyboard.press("Tab");
  assert.ok(await page.evaluate(() => document.activeElement?.closest(".chosen") !== null));
  await page.evaluate(() => location.assign("#stages/9999"));
  await shows(page, '.current [data-part="absent"]', "No stage 9999 ran");
}

/** @param {Page} page */
async function keepAnOperatorChosen(page) {
  await visit(page, "sql");
  assert.equal(await text(page, "aside h3"), largest(report.queries[0].plan, (operator) => operator.counted_ms).name);
  const costliest = await text(page, "aside");
  await page.click(".operators tr:nth-child(3) button");
  const chosen = await text(page, "aside");
  assert.notEqual(chosen, costliest);
  await page.click(".shortcuts input");
  await page.click("#theme");
  await reload(page, "sql");
  assert.equal(await text(page, "aside"), chosen);
  assert.ok(await page.$(":root[data-theme=dark] .shortcuts :checked"));
}

/** @param {Page} page */
async function pickSizes(page) {
  await visit(page, "simulation");
  await page.focus(".current input");
  await page.keyboard.press("Home");
  for (let size = 1; size < 7; size++) await page.keyboard.press("ArrowRight");
  await reload(page, "simulation");
  const [row] = jsonOf("simulate", DEMO, "--executors=7").simulation;
  assert.equal(await text(page, '[data-figure="range"]'), `${seconds(row.low_ms)} - ${seconds(row.high_ms)}`);
  await page.click('.current a[href^="#simulation/"]');
  const { executors, wall_ms } = report.scaling.keeps_time;
  await shows(page, '[data-figure="size"]', `${executors} executor`);
  assert.equal(await text(page, '[data-figure="time"]'), seconds(wall_ms));
}

/** @param {Page} page */
async function findALoss(page) {
  const lost = lossReport.executors.find((/** @type {{ removed_reason?: string }} */ one) => one.removed_reason);
  const at = lost.start_ms + lost.duration_ms;
  await page.evaluate((place) => location.assign(place), `#timeline/${at - 200}-${at + 400}`);
  await drawn(page, "timeline");
  let tips = "";
  for (const flag of await page.$$(".current .point")) {
    await flag.hover();
    tips += await text(page, "#tooltip");
  }
  const clock = new Date(lossReport.application.start + at).toJSON().slice(11, 23);
  assert.ok(tips.includes(`${clock} UTC): ${lost.removed_reason.slice(0, 20)}`), tips);
}

/** @param {Page} page */
async function reviewAFleet(page) {
  const [{ saves, conf }] = fleet.savings.by_settings;
  assertAbout((await text(page, ".current .figure")).replace("Saves", ""), saves.money);
  assert.equal(await text(page, ".current pre"), `--conf ${conf.join("\n--conf ")}`);
  await visit(page, "jobs");
  await sortBy(page, "Runs");
  await page.click(`${SHOWN_ROWS} a`);
  await drawn(page, "runs");
  const job = largest(fleet.jobs, ({ runs }) => runs);
  assert.equal((await page.$$(SHOWN_ROWS)).length, job.runs);
  await open(page, `${SHOWN_ROWS} a`, "overview");
  assertAbout(
    (await texts(page, ".current .tiles dd"))[2],
    fleet.applications[Math.min(...job.applications)].cost.money,
  );
  assert.ok(await page.$(".current .chart .main-svg"));
  await open(page, "a.back", "savings");
  await seeEveryViewWhole(page);
}

/** @param {Page} page */
async function compareRuns(page) {
  assert.equal(await text(page, ".verdict"), comparison.summary);
  assert.match(await text(page, ".current h2"), /^Queries/);
  await visit(page, "stages");
  await sortBy(page, "Change");
  const change = await page.$eval(`${SHOWN_ROWS} td:last-child`, (cell) => Number(cell.dataset.key));
  assert.equal(change, largest(comparison.stages, (stage) => stage.change_ms).change_ms);
  await seeEveryViewWhole(page);
}

/** @type {[string, (page: Page) => Promise<void>][]} */
const TASKS = [
  [demoPage, lookUpStages],
  [demoPage, keepAnOperatorChosen],
  [demoPage, pickSizes],
  [demoPage, seeEveryViewWhole],
  [lossPage, findALoss],
  [fleetPage, reviewAFleet],
  [comparisonPage, compareRuns],
];
const BROWSERS = {
  // Its sandbox does not start as root.
  Chromium: await launch({ executablePath: "/usr/bin/chromium", args: ["--no-sandbox"] }),
  Firefox: await launch({ browser: "firefox", executablePath: "/usr/bin/firefox-esr" }),
};

for (const [name, browser] of Object.entries(BROWSERS)) {
  after(() => browser.close());
  for (const width of [390, 960, 1280]) {
    for (const [file, task] of TASKS) {
      test(`${name} at ${width} px: ${task.name}`, async () => {
        await using page = await browser.newPage();
        /** @type {unknown[]} */
        const errors = [];
        page.on("pageerror", (error) => errors.push(error));
        await page.setViewport({ width, height: 800 });
        await page.goto(pathToFileURL(file).href);
        await page.waitForSelector('.view.current[aria-busy="false"]');
        await task(page);
        assert.deepEqual(errors, []);
      });
    }
  }
}
