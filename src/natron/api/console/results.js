// How returns, state results and diffs are shown.

import { asText, counted, disclosure, fill, h, isMapping, number, status, table } from "./dom.js";

const [MOST_LINES, LONGEST_TEXT, MOST_PATHS] = [2000, 200_000, 200];
const LINE_TONES = { "+": "good", "-": "bad", "@": "busy" };
const UNSEEN = /[\x00-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069]/g;
const isDiff = (text) => typeof text === "string" && text.startsWith("--- ");
const listed = (value) => (Array.isArray(value) ? value : []);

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

// The first `most` of some items, which is all that a browser draws quickly, and a way to the rest.
export function inPart(items, most, noun, draw) {
  if (items.length <= most) return draw(items);
  const showAll = h("button", { type: "button", onclick: () => fill(element, draw(items)) }, "Show all");
  const element = h("", draw(items.slice(0, most)), h("p.cut", `Only the first ${number(most)} of ${counted(items.length, noun)} are shown.`, showAll));
  return element;
}

export function block(value) {
  return inPart(outline(value), LONGEST_TEXT, "character", (text) => h("pre", { tabIndex: 0 }, text));
}

// A change to a line's end, or to the direction of its text, must not look like no change.
function visible(character) {
  const code = character.charCodeAt(0);
  return code < 32 ? String.fromCharCode(0x2400 + code) : `<U+${code.toString(16).toUpperCase()}>`;
}

export function diff(text) {
  if (!isDiff(text)) return block(text);
  // Some states put empty lines in their diffs, as Salt's do. An empty line of the file is never empty here.
  const lines = text.split("\n").filter(Boolean).slice(2);
  const draw = (shown) => {
    const element = h("pre.diff", { tabIndex: 0 });
    for (const line of shown) element.append(h(`span.${LINE_TONES[line[0]] ?? ""}`, line.replace(UNSEEN, visible) || " "));
    return element;
  };
  const count = (sign) => counted(lines.filter((line) => line[0] === sign).length, "line");
  // Past a screenful, what is in view may be all removals or all additions.
  return [lines.length > 20 && h("p.quiet", `${count("+")} added, ${count("-")} removed`), inPart(lines, MOST_LINES, "line", draw)];
}

// Every diff stands under the path that it is of.
function touched({ name, changes: made, files, paths }) {
  const texts = new Map(Object.entries(isMapping(files) ? files : {}));
  const own = isMapping(made) ? made.diff : undefined;
  const rows = new Map(listed(paths).filter(isMapping).map((row) => [String(row.path), row]));
  const isOwnShown = own !== undefined && !isDiff(texts.get(name)) && !(rows.size && [...texts.values()].includes(own));
  if (isOwnShown) texts.set(name, own);
  const names = [...new Set([...(texts.has(name) || rows.has(name) ? [name] : []), ...rows.keys(), ...texts.keys()])];
  const one = (path) => {
    const [{ action, detail } = {}, text] = [rows.get(path), texts.get(path)];
    const what = action && h(`span.${["delete", "replace"].includes(action) ? "bad" : "change"}`, `${action} `);
    const isBelow = isDiff(text) || (text !== undefined && text === own);
    const note = detail || (!isBelow && text);
    return h(".touched", h("p.path", what, h("code", String(path ?? "")), Boolean(note) && h("span.quiet", ` ${asText(note)}`)), isBelow && diff(text));
  };
  return names.length > 0 && inPart(names, MOST_PATHS, "path", (shown) => shown.map(one));
}

export function changes(result) {
  const { diff: _, ...rest } = isMapping(result.changes) ? result.changes : {};
  const inner = rest.out === "highstate" && isMapping(rest.ret) && Object.entries(rest.ret);
  return [
    h(result.result === false ? "p.bad" : "p.quiet", asText(result.comment ?? "")),
    listed(result.warnings).map((each) => h("p.change", `Warning: ${asText(each)}`)),
    listed(result.irreversible).map((each) => h("p.change", `Cannot be undone: ${asText(each)}`)),
    touched(result),
    inner ? inner.map(([minion, value]) => [h("strong", minion), isStateRun(value) ? stateRun(value) : block(value)]) : Object.keys(rest).length > 0 && block(rest),
  ];
}

// Of one state. What came of a whole return is the master's to say.
function verdict(result) {
  if (result.result === null) return "would change";
  if (!result.result) return "failed";
  return Object.keys(result.changes ?? {}).length ? "changed" : "unchanged";
}

export const isNotable = (result) => verdict(result) !== "unchanged" || listed(result.warnings).length > 0;

export function stateRow(tag, result, isDry = false) {
  const parts = String(tag).split("_|-");
  const [id, name] = [String(result.__id__ ?? parts[1]), String(result.name ?? parts[2] ?? "")];
  const summary = [
    status(isDry && verdict(result) === "changed" ? "would change" : verdict(result)),
    h("span.name", id),
    h("span.rest.quiet.mono", `${parts[0]}.${parts.at(-1)}`, name !== id && ` ${name}`),
    h("span.quiet", typeof result.duration === "number" ? `${result.duration.toFixed(1)} ms` : ""),
  ];
  return disclosure(summary, () => changes({ ...result, name }), isNotable(result));
}

export function isStateRun(value) {
  const states = isMapping(value) ? Object.values(value) : [];
  return states.length > 0 && states.every((each) => isMapping(each) && "__run_num__" in each);
}

// What happened comes first. States that changed nothing wait behind one row.
export function stateRun(value, isDry) {
  const states = Object.entries(value).sort(([, one], [, other]) => one.__run_num__ - other.__run_num__);
  const rows = (wanted) => states.filter(([, each]) => isNotable(each) === wanted);
  const draw = (found) => found.map(([tag, each]) => stateRow(tag, each, isDry));
  const still = rows(false);
  const summary = [status("unchanged"), h("span.quiet", counted(still.length, "state"))];
  return h(".card.rows", draw(rows(true)), still.length > 0 && disclosure(summary, () => h(".rows", draw(still))));
}

const STEP_WORDS = { pending: "to do", edited: "changed again since", irreversible: "cannot be undone" };

// The first two cells of a row for one step of an undo.
export function undoStep(step) {
  const { outcome, action, name, state, detail, reason } = Object.fromEntries(Object.entries(step).map(([key, each]) => [key, asText(each ?? "")]));
  const what = action === "none" ? [state && h("strong", `${state} `), name !== state && h("span.mono", name)] : [action && `${action} `, h("span.mono", name ?? "")];
  return [status(outcome, STEP_WORDS[outcome] ?? outcome), [what, h(".quiet", [detail, reason].filter(Boolean).join(". "))]];
}

// A whole return, in the form that suits its kind of job.
export function returned(value, kind) {
  const isDry = kind === "dry run";
  if (isStateRun(value)) return stateRun(value, isDry);
  if (kind === "undo" && Array.isArray(value?.steps)) {
    const steps = inPart(value.steps.filter(isMapping), MOST_PATHS, "step", (shown) => table(["", "Step"], shown.map(undoStep), "It had no step to take."));
    return [h(value.result ? "p.quiet" : "p.bad", asText(value.comment ?? "")), steps];
  }
  if (kind === "plan" && Array.isArray(value?.states) && value.states.every(isMapping)) {
    const row = (each) => stateRow(String(each.function).replace(".", "_|-_|-_|-"), { ...each, __id__: each.id }, true);
    const warnings = listed(value.warnings).map((each) => h("p.change", `Warning: ${asText(each)}`));
    return [warnings, value.states.length ? h(".card.rows", value.states.map(row)) : h("p.quiet", "Nothing would change.")];
  }
  const orchestrated = kind && value?.outputter === "highstate" && isMapping(value.data) && Object.values(value.data);
  return orchestrated ? orchestrated.map((each) => returned(each, kind)) : block(value);
}
