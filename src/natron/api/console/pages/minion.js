import { lookUpOne, runner, start } from "../api.js";
import { action, address, empty, field, fill, h, heading, link, region, status, table, when } from "../dom.js";
import { undo } from "../undo.js";

const oneLine = (value) => (typeof value === "string" ? value : JSON.stringify(value));

async function runs(id) {
  const rows = (await lookUpOne(id, "journal.runs", { limit: 5 })).map((run) => [
    when(run.started),
    link(String(run.fun), "job", { jid: run.jid }),
    String(run.user ?? ""),
    run.undone ? status("undone") : run.undoable ? status("changed") : status("unchanged"),
    run.undoable && !run.undone && h(".actions", action("Undo", () => undo(run.jid, [id]))),
  ]);
  return table(["Started", "Function", "User", "Outcome", ""], rows, "No states have run here yet.");
}

async function drift(id) {
  let findings;
  try {
    findings = await lookUpOne(id, "drift.status");
  } catch (error) {
    if (error.message.includes("watch is off")) return empty("The drift watch is off on this minion.");
    throw error;
  }
  const repair = async (name) => (location.hash = address("job", { jid: await start([id], "drift.repair", [name]) }));
  const rows = findings.map((each) => [
    h("span.mono", String(each.name)),
    status("drifted", Object.keys(each.differs).join(", ")),
    String(each.sls ?? ""),
    h(".actions", action("Repair", () => repair(each.name))),
  ]);
  return table(["Name", "Differs in", "SLS", ""], rows, "Nothing has drifted.");
}

async function grains(id) {
  const fromMaster = async () => (await runner("cache.grains", { tgt: [id], tgt_type: "list" }))[id] ?? {};
  const all = Object.entries(await lookUpOne(id, "grains.items").catch(fromMaster)).sort();
  const list = h("");
  const show = (typed) => {
    const found = all.filter(([name, value]) => `${name} ${oneLine(value)}`.toLowerCase().includes(typed.toLowerCase()));
    fill(list, table(["Grain", "Value"], found.map(([name, value]) => [name, h(".mono.clipped", { title: oneLine(value) }, oneLine(value))]), "No grain matches."));
  };
  show("");
  return [h(".bar", field("Filter grains", { type: "search", oninput: (event) => show(event.target.value) })), list];
}

export default function minion({ id = "" }) {
  const target = /^[\w.-]+$/.test(id) ? id : `E@^${id.replace(/\W/gu, (each) => `\\U${each.codePointAt(0).toString(16).padStart(8, "0")}`)}$`;
  return [
    heading(id, h("a.button", { href: address("run", { target }) }, "Run here")),
    [h("h2", "Last runs"), region(() => runs(id))],
    [h("h2", "Drift"), region(() => drift(id))],
    [h("h2", "Grains"), region(() => grains(id))],
  ];
}
