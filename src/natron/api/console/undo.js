// Previews the undo of a job, asks, and starts it.

import { lookUp, start } from "./api.js";
import { asJson, asText, ask, counted, everyOne, h, showJob, table } from "./dom.js";
import { inPart, undoStep } from "./results.js";

const KEEP = "Undo the rest, and keep later edits";
const FORCE = "Overwrite later edits";
const MOST_SHOWN = 200;

export async function undo(jid, minions) {
  const page = location.hash;
  const answers = await lookUp(minions, "journal.undo", { jid, test: true });
  if (location.hash !== page) return;
  const groups = new Map();
  const due = [];
  let hasEdits = false;
  for (const minion of minions) {
    const found = answers[minion] ? answers[minion].ret : "It is not connected";
    const outcome = found?.result && found.status !== "unknown" ? "skipped" : "left as it is";
    const steps = found?.steps?.length ? found.steps : [{ outcome, reason: asText(found?.comment ?? found) }];
    if (found?.status === "refused" || steps.some((step) => step.outcome === "pending")) due.push(minion);
    hasEdits ||= found?.status === "refused";
    for (const step of steps) {
      const key = asJson(step);
      (groups.get(key) ?? groups.set(key, { step, who: new Set() }).get(key)).who.add(minion);
    }
  }
  // What will not be taken back comes first, so that a long list cannot hide it.
  const rows = [...groups.values()].sort((one, other) => (one.step.outcome === "pending") - (other.step.outcome === "pending"));
  const draw = (shown) => table(["", "Step", "On"], shown.map(({ step, who }) => [...undoStep(step), everyOne([...who].sort())]), "There is nothing to undo.");
  const isPartial = due.length > 0 && rows.some(({ step }) => !["pending", "skipped", "edited"].includes(step.outcome));
  const choices = hasEdits ? [KEEP, FORCE] : due.length ? [`Undo on ${counted(due.length, "minion")}`] : [];
  const content = [isPartial && h("p.bad", "Only a part of this run can be taken back."), inPart(rows, MOST_SHOWN, "step", draw)];
  const choice = await ask(choices.length ? "Undo this run?" : "Nothing can be undone", content, ...choices);
  if (choice) await showJob(await start(due, "journal.undo", [jid], { force: choice === FORCE, keep_edits: choice === KEEP }));
}
