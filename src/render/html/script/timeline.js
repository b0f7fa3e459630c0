// Lays out the critical path, jobs, stages and tasks: in full, and in short for the overview.

import { followMouse, plotBoxes } from "./boxes.js";
import { axis, chartIn, highest, literal } from "./chart.js";
import { inWords, timeText } from "./format.js";
import { Zoom } from "./zoom.js";

/** @typedef {import("./boxes.js").Picture} Picture */
/**
 * @typedef {{ lane: number, start: number, time: number, label: string, stage?: number, critical?: true, status?: string }} Work
 * @typedef {[id: string, host: string, row: number, endRow: number, start: number, time: number, loss: string | null]} Life
 * @typedef {[row: number, start: number, time: number, stage: number, count: number, id: number, longest: number, read: number | null, kind: string, fill: number]} Task
 * @typedef {{ wall: number, origin: number | null, chain: Work[], jobs: Work[], stages: Work[], executors: Life[], tasks: Task[] }} Timeline
 * @typedef {(stage: number | undefined) => string} Palette
 */

const STAGE_TONES = ["blue", "teal", "violet"];
/** @type {Record<string, string>} */
const KIND_TONES = { outlier: "ember", failed: "red", killed: "grey" };
const BAND_GAP = 12;

/**
 * Stages take the tones in turn, so that neighbours differ.
 * @param {Work[]} stages
 * @returns {Palette}
 */
function paletteOf(stages) {
  const ranks = new Map(stages.map(({ stage }, rank) => [stage, rank]));
  return (stage) => (stage === undefined ? "grey" : STAGE_TONES[(ranks.get(stage) ?? stage) % STAGE_TONES.length]);
}

/**
 * A moment of the run, with the clock time by which to find it in an executor's log.
 * @param {Timeline} data
 * @param {number} time
 * @param {number} precision
 */
function moment({ origin }, time, precision) {
  const clock = new Date((origin ?? Number.NaN) + time).toJSON()?.replace("T", " ").replace("Z", " UTC");
  return `${timeText(time, precision)}${clock ? ` (${clock})` : ""}`;
}

/** @type {(time: number, precision: number) => string} */
const lasting = (time, precision) =>
  precision < 1000 && time >= 1000 ? timeText(time, precision) : inWords.time(time);

/**
 * @param {Picture} picture
 * @param {Timeline} data
 * @param {string} name
 * @param {Work[]} works
 * @param {Palette} palette
 */
function addBand(picture, data, name, works, palette) {
  const lanes = highest(works.map((work) => work.lane)) + 1;
  const pitch = Math.min(24, 150 / lanes);
  for (const work of works) {
    const describe = (/** @type {number} */ precision) => {
      const when = `${lasting(work.time, precision)}, from ${moment(data, work.start, precision)}`;
      return [work.label, when, work.status, work.critical && "on the critical path"].filter(Boolean).join("\n");
    };
    const [top, tone] = [picture.height + work.lane * pitch, work.status === "failed" ? "red" : palette(work.stage)];
    picture.boxes.push({ ...work, top, height: pitch * 0.86, tone, describe });
  }
  picture.labels.push([picture.height + 10, `<b>${name}</b>`]);
  picture.height += lanes * pitch + BAND_GAP;
}

/**
 * @param {Timeline} data
 * @param {Palette} palette
 */
function withCriticalPath(data, palette) {
  const { wall, chain } = data;
  const describe = () => "Links of the critical path that are too short to list";
  /** @type {Picture} */
  const picture = {
    boxes: [{ start: 0, time: wall, top: 6, height: 20.6, tone: "line", describe }],
    labels: [],
    height: 6,
  };
  addBand(picture, data, "Critical path", chain, palette);
  return picture;
}

/**
 * @param {Timeline} data
 * @param {Task} task
 * @param {number} precision
 */
function describeTask(data, [, start, time, stage, count, id, longest, read, kind, fill], precision) {
  const figures = `${lasting(longest, precision)}${read === null ? "" : `, read ${inWords.bytes(read)}`}`;
  const what =
    count > 1
      ? `${inWords.number(count)} tasks in ${lasting(time, precision)}; slots ${fill}% busy\nLongest: task ${id} of stage ${stage}, ${figures}`
      : `Task ${id} of stage ${stage}${kind && ` (${kind})`}: ${figures}`;
  return `${what}\nStarted at ${moment(data, start, precision)}`;
}

/**
 * Gives the middle of each executor's rows.
 * @param {Picture} picture
 * @param {Timeline} data
 * @param {Palette} palette
 * @param {number} room the height to share among the rows
 */
function addTasks(picture, data, palette, room) {
  const { executors, tasks, stages } = data;
  /** @type {import("./boxes.js").Box[]} */
  const losses = [];
  const rows = highest(executors.map(([, , , endRow]) => endRow));
  const pitch = Math.min(26, room / rows);
  const gap = rows > executors.length && pitch >= 3 ? Math.min(6, room / 8 / executors.length) : 0;
  /** @type {number[]} */
  const tops = [];
  const middles = executors.map(([id, host, row, endRow, start, time, loss], rank) => {
    for (let at = row; at < endRow; at++) tops[at] = picture.height + at * pitch + rank * gap;
    const [top, height] = [tops[row], (endRow - row) * pitch];
    const describe = (/** @type {number} */ precision) => {
      const life = `Alive for ${lasting(time, precision)}, from ${moment(data, start, precision)}`;
      const end = loss === null ? "" : `\nLost at ${moment(data, start + time, precision)}: ${loss}`;
      return `Executor ${id} on ${host}\n${life}${end}`;
    };
    picture.boxes.push({ start, time, top, height, tone: "page", describe });
    if (loss !== null) losses.push({ start: start + time, time: 0, top, height, tone: "red", isLoss: true, describe });
    return top + height / 2;
  });
  // A shared bar would then span several stages, and its colour would mean nothing.
  const hasShortStages = stages.length > tasks.length / rows / 4;
  const inset = pitch > 5 ? pitch * 0.08 : 0;
  for (const task of tasks) {
    const [row, start, time, stage, count, , , , kind, fill] = task;
    // In steps of a pixel, so that neighbours of about the same height are drawn as one.
    const empty = count > 1 ? Math.floor((pitch - 2 * inset) * (1 - fill / 100)) : 0;
    const [top, height] = [tops[row] + inset + empty, pitch - 2 * inset - empty];
    const tone = KIND_TONES[kind] ?? (count > 1 && hasShortStages ? STAGE_TONES[0] : palette(stage));
    const describe = (/** @type {number} */ precision) => describeTask(data, task, precision);
    const label = kind && pitch > 12 ? describe(1000).split("\n")[0] : "";
    picture.boxes.push({ start, time, stage, top, height, tone, label, describe });
  }
  picture.boxes.push(...losses);
  picture.height += rows * pitch + executors.length * gap;
  return middles;
}

/**
 * @param {HTMLElement} view
 * @param {Timeline} data
 * @returns {import("./dom.js").Draw}
 */
export function glanceView(view, data) {
  const [element, palette] = [chartIn(view, "timeline"), paletteOf(data.stages)];
  const picture = withCriticalPath(data, palette);
  picture.labels.push([picture.height + 10, "<b>Tasks</b>"]);
  addTasks(picture, data, palette, 128);
  followMouse(element, picture, () => [0, data.wall]);
  return () => plotBoxes(element, picture, axis("time", [0, data.wall], element.clientWidth / 100));
}

/**
 * @param {HTMLElement} view
 * @param {Timeline} data
 * @returns {import("./dom.js").Draw}
 */
export function timelineView(view, data) {
  const [element, palette] = [chartIn(view, "timeline"), paletteOf(data.stages)];
  const picture = withCriticalPath(data, palette);
  addBand(picture, data, "Jobs", data.jobs, () => "sky");
  addBand(picture, data, "Stages", data.stages, palette);
  for (const [rank, middle] of addTasks(picture, data, palette, 512).entries()) {
    const [[id], [above]] = [data.executors[rank], picture.labels[picture.labels.length - 1]];
    if (middle - above >= 15)
      picture.labels.push([middle, id === "driver" ? id : literal(`Executor ${id.slice(0, 6)}`)]);
  }
  const zoom = new Zoom(view, data.wall, () => zoom.follow(plotBoxes(element, picture, zoom.axis(element))));
  followMouse(element, picture, () => zoom.range);
  return ([place]) => {
    const stage = data.stages.find((work) => String(work.stage) === place);
    if (stage) zoom.show(stage.start - stage.time * 0.1, stage.start + stage.time * 1.1);
    else zoom.restore(place);
  };
}
