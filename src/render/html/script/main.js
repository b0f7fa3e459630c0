// Shows the view that the address names, as in `#stages/14`, and draws it when it is first seen.

import { loadChartLibrary } from "./chart.js";
import { clusterView } from "./cluster.js";
import { all, markCurrent, one } from "./dom.js";
import { simulationView } from "./simulation.js";
import { sqlView } from "./sql.js";
import { stagesView } from "./stages.js";
import { streamingView } from "./streaming.js";
import { enableTables } from "./tables.js";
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

/**
 * @param {HTMLElement} view
 * @param {string} [place]
 */
function drawView(view, place) {
  // The overview's chart is a short form of the timeline.
  const source = view.querySelector(".glance") ? one(document, '[data-view="timeline"]') : view;
  const data = source.querySelector("script");
  if (!data) return;
  if (!draws.has(view))
    draws.set(view, SET_UP[view.dataset.view ?? ""](view, /** @type {never} */ (JSON.parse(data.text))));
  draws.get(view)?.(place);
}

async function route() {
  const [name, place] = location.hash.slice(1).split("/");
  const view = views.find((other) => other.dataset.view === name) ?? views[0];
  if (!view.classList.contains("current")) scrollTo(0, 0);
  for (const other of views) other.classList.toggle("current", other === view);
  markCurrent(all(document, "nav a"), (link) => link.getAttribute("href") === `#${view.dataset.view}`);
  hideTooltip();
  view.ariaBusy = "true";
  if (view.querySelector(".chart")) await library;
  if (view.classList.contains("current")) drawView(view, place);
  if (place) view.querySelector(".chosen h2")?.scrollIntoView({ block: "nearest" });
  view.ariaBusy = "false";
}

async function redrawCurrent() {
  await library;
  drawView(one(document, ".view.current"));
}

enableTables();
explainTerms();
const library = loadChartLibrary();
route();
addEventListener("hashchange", route);
addEventListener("resize", redrawCurrent);
prefersDark.addEventListener("change", redrawCurrent);
one(document, "#theme").addEventListener("click", () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches;
  root.dataset.theme = isDark ? "light" : "dark";
  redrawCurrent();
});
addEventListener("beforeprint", () => {
  root.classList.add("printing");
  for (const view of views) drawView(view);
});
addEventListener("afterprint", () => {
  root.classList.remove("printing");
  redrawCurrent();
});
