import { request, start } from "../api.js";
import { action, ask, counted, disclosure, empty, everyOne, field, form, h, heading, named, region, remember, showJob, status, throttled, tiles } from "../dom.js";
import { block, changes, inPart } from "../results.js";

const MOST_PATHS = 200;

function planned(state) {
  const rows = state.groups.map((group, index) => {
    const fails = group.results.some((each) => each.result === false);
    const isDue = group.results.some((each) => each.result !== true || Object.keys(each.changes).length);
    const count = group.minions.length;
    const who = index ? `${count} ${count === 1 ? "differs" : "differ"}` : counted(count, "minion");
    const summary = [status(fails ? "failed" : isDue ? "would change" : "unchanged", fails ? `${who}: would fail` : who), h("span.rest.quiet", named(group.minions))];
    const name = (result) => result.name !== state.id && !result.paths.length && h("p.quiet.mono", `name: ${result.name}`);
    const elsewhere = [...new Set(group.other_paths)];
    const inside = () => [
      count > 5 && h("p.quiet", group.minions.join(", ")),
      group.results.map((result) => [name(result), changes(result)]),
      elsewhere.length > 0 && [h("p.quiet", "The same on the other minions, at:"), inPart(elsewhere, MOST_PATHS, "path", (paths) => paths.map((path) => h("p.path", h("code", path))))],
    ];
    return disclosure(summary, inside, index < 3 || fails);
  });
  const title = h(".line", h("strong", state.id), h("span.quiet.mono", `${state.function} in ${state.sls}`));
  return h(".card.rows", title, rows);
}

async function plan(body) {
  const { id, states, changing, failing, unchanged, errors, warnings, unmanaged, unsaved } = await request("ui/plan", { body });
  const due = changing.filter((name) => !unsaved.includes(name));
  const unplanned = errors.flatMap((each) => each.minions);
  const leftOut = (names, why) => names.length > 0 && [h("p.bad", `Left out, since ${why}:`), everyOne(names)];
  const isLasting = states.some((state) => state.groups.some((group) => group.results.some((each) => each.irreversible.length)));
  const apply = async () => {
    const content = [
      h("p", "The plan of ", h("code", body.line || "the highstate"), " for ", h("code", body.target), " is applied to:"),
      everyOne(due),
      leftOut(unsaved, "a Salt minion cannot keep a plan"),
      leftOut(failing, "a state would fail there"),
      leftOut(unplanned, "they gave no plan"),
      isLasting && h("p.change", "A part of it cannot be undone. The plan says which."),
      h("p.quiet", "A minion whose plan has changed since refuses, and says why."),
    ];
    if (await ask(`Apply to ${counted(due.length, "minion")}?`, content, "Apply")) await showJob(await start(due, "state.apply_plan", [id]));
  };
  const faults = errors.map((each) => disclosure([status("failed", "no plan"), h("span.rest", named(each.minions))], () => block(each.error), true));
  return [
    tiles(["To change", changing.length, "change"], ["Unchanged", unchanged.length, "good"], ["Would fail", failing.length, "bad"], ["No plan", unplanned.length, "bad"]),
    due.length > 0 && h(".bar", action("Apply this plan", apply, "primary")),
    faults.length > 0 && h(".card.rows", faults),
    warnings.length > 0 && h(".card.rows", warnings.map((each) => h(".line", status("skipped", "warning"), h("span", each.warning), h("span.quiet", named(each.minions))))),
    states.map(planned),
    unmanaged.length > 0 && h(".card.rows", unmanaged.map((each) => h(".line", status("skipped", "no longer managed"), h("span", `${each.kind} ${each.name}`), h("span.quiet", named(each.minions))))),
    !states.length && !errors.length && empty("Nothing would change."),
  ];
}

export default function run({ target = "*" }, signal) {
  const outcome = region(async () => null);
  // A plan on the screen is always that of the fields above it.
  const drop = () => outcome.reload(async () => null);
  const recount = throttled(() => reach.reload());
  const retarget = () => {
    drop();
    remember("run", { target: typed() });
    recount();
  };
  const targetField = field("Target", { value: target, oninput: retarget });
  const typed = () => targetField.querySelector("input").value.trim();
  const checked = () => {
    if (!typed()) throw new Error("Name a target, such as web* or *");
    return typed();
  };
  const reach = region(async () => {
    const { matched, connected } = await request("ui/reach", { body: { target: checked() } });
    return h("p.quiet", `${counted(matched, "minion")}, ${connected} connected`);
  });
  const begin = (work) => (fields) => {
    outcome.replaceChildren(h("p.empty", "Waiting for the minions…"));
    return outcome.reload(async () => work({ target: checked(), line: fields.line }));
  };
  const runJob = async (body) => {
    const { jid } = await request("ui/jobs", { body });
    if (!signal.aborted) await showJob(jid);
  };
  const command = field("Command", { name: "line", placeholder: "cmd.run 'uptime -p'", required: true, autofocus: true });
  const states = field("States to plan", { name: "line", placeholder: "The highstate, or SLS names", oninput: drop });
  return [
    heading("Run"),
    h(".bar", targetField),
    reach,
    form("bar", begin(runJob), command, h("button.primary", "Run")),
    form("bar", (fields) => void begin(plan)(fields), states, h("button", "Plan")),
    outcome,
  ];
}
