import { lookUpOne, request, runner, start } from "../api.js";
import { action, address, asJson, empty, fault, field, fill, h, heading, link, named, region, showJob, status, table, when, worded } from "../dom.js";
import { undo } from "../undo.js";

const oneLine = (value) => (typeof value === "string" ? value : asJson(value));

function counts({ states, changed, failed } = {}) {
  const parts = [changed > 0 && `${changed} changed`, failed > 0 && `${failed} failed`].filter(Boolean);
  return states !== undefined && parts.length > 0 && h("span.quiet", ` ${parts.join(", ")} `);
}

async function runs(id) {
  const { runs: found, trouble } = await request(`ui/minions/${encodeURIComponent(id)}/runs`);
  const rows = found.map((run) => [
    when(run.started),
    [run.is_stored ? link(run.fun, "job", { jid: run.jid }) : run.fun, " ", h("span.quiet.mono", named(run.summary?.sls ?? []))],
    run.user,
    [status(worded(run.standing)), counts(run.summary), run.undone && status(run.undone)],
    run.undoable && run.undone !== "undone" && run.standing !== "running" && h(".actions", action("Undo", () => undo(run.jid, [id]))),
  ]);
  return [
    trouble && fault(new Error(`Its journal cannot be read, so only the runs that the master knows of are shown. ${trouble}`)),
    (rows.length > 0 || !trouble) && table(["Started", "Function", "User", "Outcome", ""], rows, "No states have run here yet."),
  ];
}

async function drift(id) {
  let findings;
  try {
    findings = await lookUpOne(id, "drift.status");
  } catch (error) {
    if (error.message.includes("watch is off")) return empty("The drift watch is off on this minion.");
    throw error;
  }
  const repair = async (name) => showJob(await start([id], "drift.repair", [name]));
  const rows = findings.map((each) => [
    h("span.mono", String(each.name)),
    status("drifted", Object.keys(each.differs).join(", ")),
    String(each.sls ?? ""),
    h(".actions", each.repairable === false ? h("span.quiet", each.reason ?? "No copy is kept. Apply its SLS.") : action("Repair", () => repair(each.name))),
  ]);
  return table(["Name", "Differs in", "SLS", ""], rows, "Nothing has drifted.");
}

async function grains(id) {
  let note = null;
  const fromMaster = async (error) => {
    const cached = (await runner("cache.grains", { tgt: [id], tgt_type: "list" }))[id];
    if (!cached) throw error;
    note = h("p.change", `These are the master's cached grains, and may be out of date. ${error.message}`);
    return cached;
  };
  const all = Object.entries(await lookUpOne(id, "grains.items").catch(fromMaster)).sort();
  const list = h("");
  const show = (typed) => {
    const found = all.filter(([name, value]) => `${name} ${oneLine(value)}`.toLowerCase().includes(typed.toLowerCase()));
    fill(list, table(["Grain", "Value"], found.map(([name, value]) => [name, h(".mono.clipped", { title: oneLine(value) }, oneLine(value))]), "No grain matches."));
  };
  show("");
  return [note, h(".bar", field("Filter grains", { type: "search", oninput: (event) => show(event.target.value) })), list];
}

export default function minion({ id = "" }) {
  const target = /^[\w.-]+$/.test(id) && !["and", "or", "not"].includes(id) ? id : `E@^${id.replace(/\W/gu, (each) => `\\U${each.codePointAt(0).toString(16).padStart(8, "0")}`)}$`;
  return [
    heading(id, h("a.button", { href: address("run", { target }) }, "Run here")),
    [h("h2", "Last runs"), region(() => runs(id))],
    [h("h2", "Drift"), region(() => drift(id))],
    [h("h2", "Grains"), region(() => grains(id))],
  ];
}
