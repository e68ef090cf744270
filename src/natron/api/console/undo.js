// Previews the undo of a job, asks, and starts it.

import { lookUp, start } from "./api.js";
import { address, asText, ask, counted, h, named, status, table } from "./dom.js";

const KEEP = "Undo the rest, and keep later edits";
const FORCE = "Overwrite later edits";

export async function undo(jid, minions) {
  const answers = await lookUp(minions, "journal.undo", { jid, test: true });
  const groups = new Map();
  const due = [];
  let hasEdits = false;
  for (const [minion, answer] of Object.entries(answers)) {
    const found = answer ? answer.ret : "It is not connected";
    const steps = found?.steps?.length ? found.steps : [{ outcome: "skipped", reason: found?.comment ?? asText(found) }];
    if (["pending", "refused"].includes(found?.status)) due.push(minion);
    hasEdits ||= found?.status === "refused";
    for (const { outcome, action = "", name = "", reason = "" } of steps) {
      const key = JSON.stringify([outcome, action, name, reason].map(String));
      (groups.get(key) ?? groups.set(key, []).get(key)).push(minion);
    }
  }
  const rows = [...groups].sort().reverse().slice(0, 200).map(([key, who]) => {
    const [outcome, action, name, reason] = JSON.parse(key);
    return [status(outcome), [action !== "none" && `${action} `, h("span.mono", name), h(".quiet", reason)], named(who.sort())];
  });
  const more = groups.size > rows.length && h("p.quiet", `And ${counted(groups.size - rows.length, "more step")}.`);
  const choices = hasEdits ? [KEEP, FORCE] : due.length ? [`Undo on ${counted(due.length, "minion")}`] : [];
  const choice = await ask("Undo this run?", [table(["", "Step", "On"], rows, "There is nothing to undo."), more], ...choices);
  if (choice) {
    const options = { force: choice === FORCE, keep_edits: choice === KEEP };
    location.hash = address("job", { jid: await start(due, "journal.undo", [jid], options) });
  }
}
