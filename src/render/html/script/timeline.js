// Lays out the critical path, jobs, stages and tasks: in full, and in short for the overview.

import { followMouse, plotBoxes } from "./boxes.js";
import { axis, chartIn, highest, literal } from "./chart.js";
import { inWords } from "./format.js";
import { Zoom } from "./zoom.js";

/** @typedef {import("./boxes.js").Picture} Picture */
/**
 * @typedef {{ lane: number, start: number, time: number, label: string, stage?: number, critical?: true, status?: string }} Work
 * @typedef {[id: string, host: string, row: number, endRow: number, start: number, time: number]} Life
 * @typedef {[row: number, start: number, time: number, stage: number, count: number, id: number, longest: number, read: number | null, kind: string, fill: number]} Task
 * @typedef {{ wall: number, chain: Work[], jobs: Work[], stages: Work[], executors: Life[], tasks: Task[] }} Timeline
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

/** @type {(start: number, time: number) => string} */
const when = (start, time) => `${inWords.time(time)}, from ${inWords.time(start)}`;

/**
 * @param {Picture} picture
 * @param {string} name
 * @param {Work[]} works
 * @param {Palette} palette
 */
function addBand(picture, name, works, palette) {
  const lanes = highest(works.map((work) => work.lane)) + 1;
  const pitch = Math.min(24, 150 / lanes);
  for (const work of works) {
    const notes = [work.label, when(work.start, work.time), work.status, work.critical && "on the critical path"];
    const [top, tone] = [picture.height + work.lane * pitch, work.status === "failed" ? "red" : palette(work.stage)];
    picture.boxes.push({ ...work, top, height: pitch * 0.86, tone, describe: () => notes.filter(Boolean).join("\n") });
  }
  picture.labels.push([picture.height + 10, `<b>${name}</b>`]);
  picture.height += lanes * pitch + BAND_GAP;
}

/**
 * @param {Timeline} data
 * @param {Palette} palette
 */
function withCriticalPath({ wall, chain }, palette) {
  const describe = () => "Links of the critical path that are too short to list";
  /** @type {Picture} */
  const picture = {
    boxes: [{ start: 0, time: wall, top: 6, height: 20.6, tone: "line", describe }],
    labels: [],
    height: 6,
  };
  addBand(picture, "Critical path", chain, palette);
  return picture;
}

/** @param {Task} task */
function describeTask([, start, time, stage, count, id, longest, read, kind, fill]) {
  const figures = `${inWords.time(longest)}${read === null ? "" : `, read ${inWords.bytes(read)}`}`;
  return count > 1
    ? `${inWords.number(count)} tasks in ${when(start, time)}; slots ${fill}% busy\nLongest: task ${id} of stage ${stage}, ${figures}`
    : `Task ${id} of stage ${stage}${kind && ` (${kind})`}: ${figures}\nStarted at ${inWords.time(start)}`;
}

/**
 * Gives the middle of each executor's rows.
 * @param {Picture} picture
 * @param {Timeline} data
 * @param {Palette} palette
 * @param {number} room the height to share among the rows
 */
function addTasks(picture, { executors, tasks, stages }, palette, room) {
  const rows = highest(executors.map(([, , , endRow]) => endRow));
  const pitch = Math.min(26, room / rows);
  const gap = rows > executors.length && pitch >= 3 ? Math.min(6, room / 8 / executors.length) : 0;
  /** @type {number[]} */
  const tops = [];
  const middles = executors.map(([id, host, row, endRow, start, time], rank) => {
    for (let at = row; at < endRow; at++) tops[at] = picture.height + at * pitch + rank * gap;
    const [top, height] = [tops[row], (endRow - row) * pitch];
    const describe = () => `Executor ${id} on ${host}\nAlive for ${when(start, time)}`;
    picture.boxes.push({ start, time, top, height, tone: "page", describe });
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
    const label = kind && pitch > 12 ? describeTask(task).split("\n")[0] : "";
    picture.boxes.push({ start, time, stage, top, height, tone, label, describe: () => describeTask(task) });
  }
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
  addBand(picture, "Jobs", data.jobs, () => "sky");
  addBand(picture, "Stages", data.stages, palette);
  for (const [rank, middle] of addTasks(picture, data, palette, 512).entries()) {
    const [[id], [above]] = [data.executors[rank], picture.labels[picture.labels.length - 1]];
    if (middle - above >= 15)
      picture.labels.push([middle, id === "driver" ? id : literal(`Executor ${id.slice(0, 6)}`)]);
  }
  const zoom = new Zoom(view, data.wall, () => zoom.follow(plotBoxes(element, picture, zoom.axis(element))));
  followMouse(element, picture, () => zoom.range);
  return (place) => {
    const stage = data.stages.find((work) => String(work.stage) === place);
    if (stage) zoom.show(stage.start - stage.time * 0.1, stage.start + stage.time * 1.1);
    else zoom.redraw();
  };
}
