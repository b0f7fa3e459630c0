// Writes pages with the binary in EMBERLENS.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";

export const emberlens = process.env.EMBERLENS ?? "target/debug/emberlens";
export const folder = mkdtempSync(join(tmpdir(), "emberlens-browser-"));
after(() => rmSync(folder, { recursive: true }));
let pages = 0;

/** @param {string[]} command */
export function pageOf(...command) {
  const file = join(folder, `page-${pages++}.html`);
  execFileSync(emberlens, [...command, "--format", "html", "-o", file], { stdio: "pipe" });
  return file;
}

/** @param {string[]} command */
export const jsonOf = (...command) =>
  JSON.parse(execFileSync(emberlens, [...command, "--format", "json"], { encoding: "utf8" }));
