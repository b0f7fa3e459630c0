// Shows the view that the address names, as in `#stages/14`, and draws it when it is first seen.

import { address, go, rememberOption } from "./address.js";
import { loadChartLibrary } from "./chart.js";
import { clusterView } from "./cluster.js";
import { documentView } from "./document.js";
import { all, make, markCurrent, one } from "./dom.js";
import { simulationView } from "./simulation.js";
import { sqlView } from "./sql.js";
import { stagesView } from "./stages.js";
import { streamingView } from "./streaming.js";
import { enableTables, isListed } from "./tables.js";
import { glanceView, timelineView } from "./timeline.js";
import { explainTerms, hideTooltip } from "./tooltip.js";

/** @typedef {import("./dom.js").Draw} Draw */

/** @type {Record<string, (view: HTMLElement, data: never) => Draw>} */
const SET_UP = {
  overview: glanceView,
  simulation: simulationView,
  timeline: timelineView,
  stages: stagesView,
  cluster: clusterView,
  sql: sqlView,
  streaming: streamingView,
};

const root = document.documentElement;
const views = all(document, ".view");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
/** @type {Map<HTMLElement, Draw>} */
const draws = new Map();

/** @param {HTMLElement} view */
function setUp(view) {
  if (view.classList.contains("document")) return documentView(view);
  // The overview's chart is a short form of the timeline.
  const source = view.querySelector(".glance") ? one(document, '[data-view="timeline"]') : view;
  const data = source.querySelector("script");
  return data ? SET_UP[view.dataset.view ?? ""](view, /** @type {never} */ (JSON.parse(data.text))) : () => {};
}

/** @param {HTMLElement} view */
function drawView(view) {
  if (!draws.has(view)) draws.set(view, setUp(view));
  draws.get(view)?.(view.classList.contains("current") ? address().places : []);
}

async function route() {
  const { view: name, places, options } = address();
  const view = views.find((other) => other.dataset.view === name) ?? views[0];
  if (!view.classList.contains("current")) scrollTo(0, 0);
  for (const other of views) other.classList.toggle("current", other === view);
  markCurrent(all(document, "nav a"), (link) => link.getAttribute("href") === `#${view.dataset.view}`);
  root.dataset.theme = options.get("theme") ?? "";
  followTables();
  hideTooltip();
  view.ariaBusy = "true";
  if (view.querySelector(".chart")) await library;
  if (view.classList.contains("current")) drawView(view);
  if (places.length) view.querySelector(".chosen h2")?.scrollIntoView({ block: "nearest" });
  view.ariaBusy = "false";
}

async function redrawCurrent() {
  await library;
  drawView(one(document, ".view.current"));
}

/** @param {HTMLElement} settings */
function addCopyButton(settings) {
  const button = make("button", { type: "button", class: "copy" }, "Copy");
  const frame = make("div", { class: "copyable" });
  settings.replaceWith(frame);
  frame.append(settings, button);
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(settings.textContent.replaceAll("\n", " "));
      button.textContent = "Copied";
    } catch {
      // A notebook's frame has no clipboard.
      getSelection()?.selectAllChildren(settings);
      button.textContent = "Selected";
    }
  });
}

const followTables = enableTables();
explainTerms();
all(document, "pre.conf").forEach(addCopyButton);
for (const link of all(document, '.finding a:is([href^="#stages/"], [href^="#sql/"])')) {
  link.hidden = !isListed(link.getAttribute("href")?.slice(1) ?? "");
}
const library = loadChartLibrary();
route();
addEventListener("hashchange", route);
addEventListener("resize", redrawCurrent);
addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest('a[href^="#"]') : null;
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href")?.slice(1) ?? "");
});
prefersDark.addEventListener("change", redrawCurrent);
one(document, "#theme").addEventListener("click", () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches;
  root.dataset.theme = isDark ? "light" : "dark";
  rememberOption("theme", root.dataset.theme);
  redrawCurrent();
});
addEventListener("beforeprint", () => {
  root.classList.add("printing");
  views.forEach(drawView);
});
addEventListener("afterprint", () => {
  root.classList.remove("printing");
  redrawCurrent();
});
