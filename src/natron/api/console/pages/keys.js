import { wheel } from "../api.js";
import { action, ask, counted, h, heading, named, region, status, table, tiles } from "../dom.js";

const MOST_SHOWN = 200;
const WAITING = { minions_pre: "pending", minions_denied: "denied", minions_rejected: "rejected" };
const WARNINGS = {
  denied: "Another key has this id. Accepting this one cuts that minion off.",
  rejected: "This key was rejected before.",
};

export default function keys(_, signal) {
  // Naming the fingerprints means that only the keys that were shown can be affected.
  const change = async (verb, section, fingers) => {
    const names = Object.keys(fingers);
    const which = names.length === 1 ? names[0] : counted(names.length, "key");
    const warning = verb === "Accept" && WARNINGS[WAITING[section]];
    const details = [warning && h("p.bad", warning), h("pre", names.map((name) => `${name}\n  ${fingers[name]}`).join("\n"))];
    if (!(await ask(`${verb} ${which}?`, details, verb))) return;
    const others = verb === "Accept" ? { include_denied: true, include_rejected: true } : {};
    const done = Object.values(await wheel(`key.${verb.toLowerCase()}`, { match: { [section]: fingers }, ...others })).flat();
    const missed = names.filter((name) => !done.includes(name));
    await list.reload();
    if (missed.length) throw new Error(`Nothing was done to ${named(missed)}: that key is no longer ${WAITING[section]}. It was accepted, rejected, deleted or replaced meanwhile.`);
  };
  const list = region(async () => {
    const all = await wheel("key.list_all");
    const match = Object.fromEntries(Object.keys(WAITING).map((section) => [section, all[section].slice(0, MOST_SHOWN)]));
    const found = await wheel("key.finger", { match });
    const rows = Object.keys(WAITING).flatMap((section) =>
      Object.entries(found[section] ?? {}).map(([name, finger]) => {
        const verbs = section === "minions_pre" ? ["Accept", "Reject", "Delete"] : ["Accept", "Delete"];
        const buttons = verbs.map((verb) => action(verb, () => change(verb, section, { [name]: finger })));
        return [name, status(WAITING[section]), h("span.mono.quiet", finger), h(".actions", buttons)];
      }),
    );
    const pending = Object.keys(found.minions_pre ?? {}).length;
    return [
      tiles(["Pending", all.minions_pre.length, "change"], ["Accepted", all.minions.length, "good"], ["Denied", all.minions_denied.length, "bad"], ["Rejected", all.minions_rejected.length, "bad"]),
      pending > 1 && h(".bar", action(`Accept these ${pending}`, () => change("Accept", "minions_pre", found.minions_pre))),
      table(["Minion", "Status", "Fingerprint", ""], rows, "No key is waiting."),
      Object.keys(WAITING).some((section) => all[section].length > MOST_SHOWN) && h("p.cut", `Only the first ${MOST_SHOWN} of each status are shown.`),
      h("p.quiet", "Compare each fingerprint with what ", h("code", "natron call --local key.finger"), " shows on the minion."),
    ];
  });
  list.keepFresh(signal);
  return [heading("Keys"), list];
}
