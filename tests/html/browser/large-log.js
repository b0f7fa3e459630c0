// Prints a made-up event log: node large-log.js TASKS STAGES EXECUTORS
// Each stage is one job. Task times vary, and one task of each stage takes twenty times as long as its peers.

import { Readable } from "node:stream";

const [tasks, stages, executors] = process.argv.slice(2).map(Number);
const CORES = 4;
const START = 1_800_000_000_000;

/** @type {(name: string, fields: object) => string} */
const event = (name, fields) => `${JSON.stringify({ Event: `SparkListener${name}`, ...fields })}\n`;

/** @type {(stage: number, index: number, slot: number, launch: number, time: number) => string} */
function task(stage, index, slot, launch, time) {
  const executor = Math.floor(slot / CORES);
  const info = { "Task ID": stage * (tasks / stages) + index, Index: index, Attempt: 0, "Launch Time": launch };
  return event("TaskEnd", {
    "Stage ID": stage,
    "Stage Attempt ID": 0,
    "Task End Reason": { Reason: "Success" },
    "Task Info": { ...info, "Executor ID": `${executor}`, Host: `node-${executor >> 1}`, "Finish Time": launch + time },
    "Task Metrics": {
      "Executor Run Time": time - 5,
      "Executor CPU Time": time * 700_000,
      "JVM GC Time": Math.floor(time / 30),
      "Input Metrics": { "Bytes Read": time * 40_000 + index, "Records Read": time * 300 },
      "Shuffle Write Metrics": { "Shuffle Bytes Written": time * 9000, "Shuffle Write Time": time * 50_000 },
    },
  });
}

function* log() {
  yield event("LogStart", { "Spark Version": "3.5.7" });
  yield event("ApplicationStart", { "App Name": "large", "App ID": "app-large", Timestamp: START, User: "etl" });
  for (let id = 0; id < executors; id++) {
    const info = { Host: `node-${id >> 1}`, "Total Cores": CORES };
    yield event("ExecutorAdded", { Timestamp: START + 1000, "Executor ID": `${id}`, "Executor Info": info });
  }
  let [now, seed] = [START + 2000, 1];
  for (let id = 0; id < stages; id++) {
    const name = `save at /jobs/nightly.py:${id + 1}`;
    const info = { "Stage ID": id, "Stage Name": name, "Number of Tasks": tasks / stages, "Submission Time": now };
    yield event("JobStart", { "Job ID": id, "Submission Time": now, "Stage Infos": [info], "Stage IDs": [id] });
    let lines = event("StageSubmitted", { "Stage Info": info });
    const free = Array(executors * CORES).fill(now + 2);
    for (let index = 0; index < tasks / stages; index++) {
      seed = (seed * 48_271) % 2_147_483_647;
      const [slot, time] = [free.indexOf(Math.min(...free)), index === 7 ? 20_000 : 500 + (seed % 1000)];
      lines += task(id, index, slot, free[slot], time);
      free[slot] += time + 2;
    }
    now = Math.max(...free);
    yield lines + event("StageCompleted", { "Stage Info": { ...info, "Completion Time": now } });
    yield event("JobEnd", { "Job ID": id, "Completion Time": now, "Job Result": { Result: "JobSucceeded" } });
    now += 300;
  }
  yield event("ApplicationEnd", { Timestamp: now });
}

Readable.from(log()).pipe(process.stdout);
