import { lookUp, request, runner, start } from "../api.js";
import { action, address, counted, empty, field, form, h, heading, isMapping, link, named, region, status, table, when } from "../dom.js";

const MOST_ASKED_UNBIDDEN = 200;
const TIMING = ["seconds", "minutes", "hours", "days", "cron", "when", "once", "splay"];
const COLUMNS = ["Job", "Function", "When", "On", "Last firing", ""];

function row(name, job, firing, where, button) {
  const timing = TIMING.filter((key) => key in job).map((key) => `${key}: ${job[key]}`);
  const outcome = firing && status(String(firing.result));
  const last = firing ? [when(firing.time), " ", firing.jid ? link(outcome, "job", { jid: firing.jid }) : outcome, h(".quiet", String(firing.reason))] : h("span.quiet", "never");
  return [[name, job.enabled === false && h("span.quiet", " (disabled)")], h("code", String(job.function)), timing.join(", "), where, last, button];
}

const latest = (firings) => (Array.isArray(firings) ? firings.reduce((one, other) => (one?.time > other.time ? one : other), null) : null);

async function onMinions(target) {
  const [lists, histories] = await Promise.all([lookUp(target, "schedule.list", { return_yaml: false }), lookUp(target, "schedule.history")]);
  const groups = new Map();
  for (const [minion, answer] of Object.entries(lists)) {
    for (const [name, job] of Object.entries(isMapping(answer.ret) ? answer.ret : {}).filter(([, each]) => isMapping(each))) {
      const key = JSON.stringify([name, job]);
      const group = groups.get(key) ?? groups.set(key, { name, job, minions: [], firings: [] }).get(key);
      group.minions.push(minion);
      group.firings.push(latest(histories[minion]?.ret?.[name]));
    }
  }
  const rows = [...groups.values()].slice(0, 500).map(({ name, job, minions, firings }) => {
    const now = async () => (location.hash = address("job", { jid: await start(minions, "schedule.run_job", [name]) }));
    return row(name, job, latest(firings.filter(Boolean)), named(minions), h(".actions", action("Run now", now)));
  });
  const silent = Object.values(lists).filter((answer) => !answer).length;
  return [table(COLUMNS, rows, "These minions have no scheduled job."), silent > 0 && h("p.quiet", `${counted(silent, "minion")} did not answer.`)];
}

async function onMaster() {
  const [{ _errors: faults = [], ...jobs }, history] = await Promise.all([runner("schedule.list"), runner("schedule.history")]);
  const rows = Object.entries(jobs).map(([name, job]) => row(name, job, latest(history[name]), "the master"));
  return [faults.map((each) => h("p.fault", each)), table(COLUMNS, rows, "The master has no scheduled job.")];
}

export default function schedules() {
  const minions = region(async () => {
    const { matched } = await request("ui/fleet");
    return matched > MOST_ASKED_UNBIDDEN ? empty("Each minion holds its own schedule. Choose which to ask.") : onMinions("*");
  });
  const show = ({ target }) => minions.reload(() => onMinions(target));
  return [
    heading("Schedules"),
    form("bar", show, field("Target", { name: "target", value: "*", required: true }), h("button", "Show")),
    minions,
    h("h2", "On the master"),
    region(onMaster),
  ];
}
