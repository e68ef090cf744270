import { request, start } from "../api.js";
import { action, address, ask, counted, disclosure, empty, field, form, h, heading, named, region, status, throttled, tiles } from "../dom.js";
import { block, changes } from "../results.js";

const show = (jid) => (location.hash = address("job", { jid }));

function planned(state) {
  const rows = state.groups.map((group, index) => {
    const fails = group.results.some((each) => each.result === false);
    const count = group.minions.length;
    const who = index ? `${count} ${count === 1 ? "differs" : "differ"}` : counted(count, "minion");
    const summary = [status(fails ? "failed" : "would change", who), h("span.rest.quiet", named(group.minions))];
    return disclosure(summary, () => group.results.map(changes), index < 3);
  });
  const title = h(".line", h("strong", state.id), h("span.quiet.mono", `${state.function} in ${state.sls}`));
  return h(".card.rows", title, rows);
}

async function plan(body) {
  const { id, states, changing, failing, unchanged, errors } = await request("ui/plan", { body });
  const apply = async () => {
    const warning = h("p", "A minion whose plan has changed since refuses, and says why.");
    if (await ask(`Apply to ${counted(changing.length, "minion")}?`, warning, "Apply")) show(await start(changing, "state.apply_plan", [id]));
  };
  const unplanned = errors.reduce((sum, each) => sum + each.minions.length, 0);
  const faults = errors.map((each) => disclosure([status("failed", "no plan"), h("span.rest", named(each.minions))], () => block(each.error), true));
  return [
    tiles(["To change", changing.length, "change"], ["Unchanged", unchanged.length, "good"], ["Would fail", failing.length, "bad"], ["No plan", unplanned, "bad"]),
    changing.length > 0 && h(".bar", action("Apply this plan", apply, "primary")),
    faults.length > 0 && h(".card.rows", faults),
    states.map(planned),
    !states.length && !errors.length && empty("Nothing would change."),
  ];
}

export default function run({ target = "*" }) {
  const outcome = region(async () => null);
  const targetField = field("Target", { value: target, required: true, oninput: throttled(() => reach.reload()) });
  const typed = () => targetField.querySelector("input").value.trim();
  const reach = region(async () => {
    const { matched, connected } = await request("ui/fleet", { query: { target: typed() } });
    return h("p.quiet", `${counted(matched, "minion")}, ${connected} connected`);
  });
  const begin = (work) => (fields) => {
    outcome.replaceChildren(h("p.empty", "Waiting for the minions…"));
    outcome.reload(() => work({ target: typed(), line: fields.line }));
  };
  const runJob = async (body) => void show((await request("ui/jobs", { body })).jid);
  const command = field("Command", { name: "line", placeholder: "cmd.run 'uptime -p'", required: true, autofocus: true });
  const states = field("States to plan", { name: "line", placeholder: "The highstate, or SLS names" });
  return [
    heading("Run"),
    h(".bar", targetField),
    reach,
    form("bar", begin(runJob), command, h("button.primary", "Run")),
    form("bar", begin(plan), states, h("button", "Plan")),
    outcome,
  ];
}
