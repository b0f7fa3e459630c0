// Graphs of the whole cluster, a host or an executor, on one time axis.

import { address, rememberOption } from "./address.js";
import { chartIn, colour, literal, plot, plotLines } from "./chart.js";
import { all, make, one } from "./dom.js";
import { inWords } from "./format.js";
import { Zoom } from "./zoom.js";

/**
 * @typedef {{ name: string, host: string, step: number, first: number, values: Record<string, (number | null)[]> }} Track
 * @typedef {{ wall: number, heapLimit: number, cluster: Track, hosts: Track[], executors: Track[] }} Cluster
 * @typedef {[figure: string, name: string, colour: string, style: import("./chart.js").Line["style"]]} Drawn
 */

/** @type {Drawn} */
const ALLOCATED = ["allocated", "allocated cores", "faint", "dash"];

/** @type {Record<string, [import("./format.js").Unit, ...Drawn[]]>} */
const GRAPHS = {
  cores: ["number", ["busy", "busy", "blue", "area"], ALLOCATED],
  load: ["number", ["runnable", "runnable tasks", "violet", "area"], ALLOCATED],
  cpu: ["number", ["cpu", "used by tasks", "teal", "area"], ALLOCATED],
  memory: ["bytes", ["heap", "heap in use", "blue", "area"], ["limit", "heap limit", "ember", "dash"]],
  gc: ["share", ["gc", "paused", "ember", "area"]],
  io: ["rate", ["input", "input", "blue", "area"], ["output", "output", "ember", "dot"]],
  shuffle: [
    "rate",
    ["shuffleRead", "read", "teal", "area"],
    ["remoteRead", "read remotely", "ink", "dot"],
    ["shuffleWrite", "written", "violet", "solid"],
  ],
};

/**
 * @param {HTMLElement} element
 * @param {Cluster} data
 * @param {Track} track
 * @param {Zoom} zoom
 */
function plotGraph(element, data, { step, first, values }, zoom) {
  const [unit, ...drawn] = GRAPHS[element.dataset.chart ?? ""];
  /** @type {Track["values"]} */
  const figures = { ...values, limit: values.busy.map(() => data.heapLimit) };
  const lines = drawn.map(([figure, name, tone, style]) => {
    // The last value is repeated to close the last step.
    return { name, colour: tone, style, values: [...figures[figure], ...figures[figure].slice(-1)] };
  });
  const times = lines[0].values.map((_, at) => Math.min((first + at) * step, data.wall));
  return plotLines(element, { times, lines, unit, xaxis: zoom.axis(element), shape: "hv" });
}

/**
 * @param {HTMLElement} element
 * @param {Cluster} data
 * @param {Zoom} zoom
 */
function plotExecutors(element, { executors, wall }, zoom) {
  const { step } = executors[0];
  const x = Array.from({ length: Math.ceil(wall / step) + 1 }, (_, at) => at * step);
  /** @type {<Cell>(cell: (executor: Track, busy: number, cores: number) => Cell) => (Cell | null)[][]} */
  const cells = (cell) =>
    executors.map((executor) =>
      x.slice(1).map((_, at) => {
        const [busy, cores] = ["busy", "allocated"].map((figure) => executor.values[figure][at - executor.first]);
        return cores ? cell(executor, busy ?? 0, cores) : null;
      }),
    );
  const heatmap = /** @type {import("./chart.js").Trace} */ ({
    type: "heatmap",
    x,
    z: cells((_, busy, cores) => busy / cores),
    text: /** @type {unknown} */ (
      cells(({ name }, busy, cores) => `Executor ${literal(name)}: ${busy} of ${inWords.number(cores)} cores`)
    ),
    zmin: 0,
    zmax: 1,
    ygap: executors.length < 30 ? 2 : 0,
    colorscale: [
      [0, colour("line")],
      [1, colour("blue")],
    ],
    showscale: false,
    hoverinfo: "text",
    hoverongaps: false,
  });
  const tickvals = executors.map((_, row) => row).filter((row) => row % Math.ceil(executors.length / 9) === 0);
  const ticktext = tickvals.map((row) => `${literal(executors[row].name.slice(0, 8))} `);
  return plot(element, [heatmap], {
    showlegend: false,
    xaxis: { ...zoom.axis(element), showgrid: false },
    yaxis: {
      range: [executors.length - 0.5, -0.5],
      tickvals,
      ticktext,
      ticks: "",
      showgrid: false,
      zeroline: false,
      fixedrange: true,
    },
  });
}

/**
 * @param {HTMLElement} view
 * @param {Cluster} data
 * @returns {import("./dom.js").Draw}
 */
export function clusterView(view, data) {
  const [menu, tracks] = [
    /** @type {HTMLSelectElement} */ (one(view, "select")),
    [data.cluster, ...data.hosts, ...data.executors],
  ];
  const executors = data.executors.map(({ name, host }) => make("option", {}, `Executor ${name} on ${host}`));
  menu.append(
    make("optgroup", { label: "Hosts" }, ...data.hosts.map(({ name }) => make("option", {}, name))),
    make("optgroup", { label: "Executors" }, ...executors),
  );
  const zoom = new Zoom(view, data.wall, () => {
    for (const element of all(view, '.chart:not([data-chart="executors"])')) {
      zoom.follow(plotGraph(element, data, tracks[menu.selectedIndex], zoom));
    }
    const heatmap = plotExecutors(chartIn(view, "executors"), data, zoom);
    zoom.follow(heatmap);
    heatmap.removeAllListeners("plotly_click");
    heatmap.on("plotly_click", ({ points }) => {
      executors[Number(points[0].y)].selected = true;
      showChosen();
    });
  });
  const showChosen = () => {
    rememberOption("show", menu.selectedIndex ? String(menu.selectedIndex) : "");
    zoom.redraw();
  };
  menu.addEventListener("change", showChosen);
  return ([place]) => {
    const asked = Number(address().options.get("show"));
    menu.selectedIndex = asked in tracks ? asked : 0;
    zoom.restore(place);
  };
}
