// How returns, state results and diffs are shown.

import { asText, counted, disclosure, h, isMapping, status } from "./dom.js";

const LONGEST_TEXT = 200_000;
const LINE_TONES = { "+": "good", "-": "bad", "@": "busy" };

// Like YAML, with text as it is, so that a command's output keeps its lines.
function outline(value, margin = "") {
  const isNested = (each) => each !== null && typeof each === "object" && Object.keys(each).length > 0;
  if (!isNested(value)) return margin + (asText(value) ?? "").replaceAll("\n", `\n${margin}`);
  const lines = Object.entries(value).map(([key, each]) => {
    const label = margin + (Array.isArray(value) ? "-" : `${key}:`);
    const inside = outline(each, `${margin}  `);
    const isBelow = !Array.isArray(value) && (isNested(each) || inside.includes("\n"));
    return isBelow ? `${label}\n${inside}` : `${label} ${inside.slice(margin.length + 2)}`;
  });
  return lines.join("\n");
}

export function block(value) {
  const text = outline(value);
  return h("pre", { tabIndex: 0 }, text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}\n… and more` : text);
}

export function diff(text) {
  const lines = String(text).slice(0, LONGEST_TEXT).trimEnd().split("\n");
  if (!lines[0].startsWith("--- ")) return block(text);
  return h("pre.diff", { tabIndex: 0 }, lines.slice(2).map((line) => h(`span.${LINE_TONES[line[0]] ?? ""}`, line || " ")));
}

export function changes({ comment, changes: made, files }) {
  const { diff: text, ...rest } = isMapping(made) ? made : {};
  const shown = Object.entries(files ?? {});
  return [
    h("p.quiet", asText(comment ?? "")),
    shown.map(([path, each]) => [shown.length > 1 && h("code", path), diff(each)]),
    text !== undefined && !shown.length && diff(asText(text)),
    Object.keys(rest).length > 0 && block(rest),
  ];
}

function outcome(result) {
  if (result.result === false) return "failed";
  if (result.result === null) return "would change";
  return Object.keys(result.changes ?? {}).length ? "changed" : "unchanged";
}

export function stateRow(tag, result) {
  const parts = String(tag).split("_|-");
  const summary = [
    status(outcome(result)),
    h("span.name", String(result.__id__ ?? parts[1])),
    h("span.rest.quiet.mono", `${parts[0]}.${parts.at(-1)}`),
    h("span.quiet", typeof result.duration === "number" ? `${result.duration.toFixed(1)} ms` : ""),
  ];
  return disclosure(summary, () => changes(result), outcome(result) !== "unchanged");
}

export function isStateRun(value) {
  const states = isMapping(value) ? Object.values(value) : [];
  return states.length > 0 && states.every((each) => isMapping(each) && "__run_num__" in each);
}

// What happened comes first. States that changed nothing wait behind one row.
export function stateRun(value) {
  const states = Object.entries(value).sort(([, one], [, other]) => one.__run_num__ - other.__run_num__);
  const rows = (wanted) => states.filter(([, each]) => (outcome(each) === "unchanged") === wanted);
  const still = rows(true);
  const summary = [status("unchanged"), h("span.quiet", counted(still.length, "state"))];
  const rest = still.length > 0 && disclosure(summary, () => h(".rows", still.map((each) => stateRow(...each))));
  return h(".card.rows", rows(false).map((each) => stateRow(...each)), rest);
}
