import { call, lookUp, request, runner } from "../api.js";
import { action, asJson, ask, asText, empty, everyOne, fault, field, form, h, heading, isMapping, link, named, region, remember, status, table, when } from "../dom.js";
import { inPart } from "../results.js";

const [MOST_ASKED_UNBIDDEN, MOST_SHOWN] = [200, 500];
const [FIRST_LOOK, SLOWEST_LOOK] = [500, 10_000];
const TIMING = ["seconds", "minutes", "hours", "days", "cron", "when", "once", "splay"];
const COLUMNS = ["Job", "Function", "When", "On", "Last firing", ""];
const WORST_FIRST = ["failed", "crashed", "killed", "interrupted", "running", "skipped", "never", "done"];
const QUESTIONS = ["schedule.list", "schedule.history", "schedule.is_enabled", "schedule.errors"];

const oneLine = (value) => (typeof value === "string" ? value : asJson(value));
const firingsOf = (history, name) => (isMapping(history) && Array.isArray(history[name]) ? history[name].filter(isMapping) : []);

function gather(groups, key, item) {
  (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
}

// One line for each way in which the firings ended, the worst first. `entries` are [who, firing or nothing].
function outcomes(entries, job) {
  const groups = new Map();
  for (const entry of entries) gather(groups, String(entry[1]?.result ?? "never"), entry);
  const sorted = [...groups].sort(([one], [other]) => WORST_FIRST.indexOf(one) - WORST_FIRST.indexOf(other));
  return sorted.map(([result, alike]) => {
    const who = groups.size > 1 && ` on ${named(alike.map(([each]) => each))}`;
    if (result === "never") return h(".quiet", "never", who);
    const [, newest] = alike.reduce((one, other) => (new Date(one[1].time) > new Date(other[1].time) ? one : other));
    const isKept = newest.jid && job.return_job !== false && result !== "running";
    return h(".firing", isKept ? link(status(result), "job", { jid: newest.jid }) : status(result), who, " ", when(newest.time), h(".quiet", String(newest.reason)));
  });
}

// A skip must not hide how the last real run ended.
function latest(who, firings) {
  const [last, run] = [firings.at(-1), firings.findLast((each) => each.jid)];
  return run && run !== last && run.result !== "done" ? [[who, run], [who, last]] : [[who, last]];
}

function row(name, job, isOff, entries, where, button) {
  const timing = TIMING.filter((key) => key in job).map((key) => `${key}: ${oneLine(job[key])}`);
  const words = [...[job.args ?? []].flat().map(oneLine), ...Object.entries(job.kwargs ?? {}).map(([key, each]) => `${key}=${oneLine(each)}`)];
  const off = isOff ? "the whole schedule is disabled" : job.enabled === false && "disabled";
  const command = [h("code", String(job.function)), " ", h("span.quiet.mono", words.join(" "))];
  return [[name, off && h("", status("disabled", off))], command, timing.join(", "), where, outcomes(entries, job), button];
}

// Starts a job, and follows what it started on each minion to its end.
async function runNow(name, job, minions) {
  if (!(await ask(`Run ${name} now?`, [h("p", h("code", String(job.function)), " runs on:"), everyOne(minions)], "Run it"))) return;
  const answers = await call(minions, "schedule.run_job", { name });
  const firings = new Map();
  for (const minion of minions) {
    const found = answers[minion] ? answers[minion].ret : "It is not connected";
    firings.set(minion, found?.jid ? { jid: found.jid, result: "running" } : { result: "not started", reason: asText(found?.comment ?? found) });
  }
  const running = () => minions.filter((minion) => firings.get(minion).result === "running");
  const draw = async () => {
    const rows = [...firings].sort(([, one], [, other]) => (one.result === "done") - (other.result === "done")).map(([minion, { jid, result, reason }]) => {
      const isKept = jid && job.return_job !== false && result !== "running";
      return [minion, isKept ? link(status(result), "job", { jid }) : status(result), reason ?? ""];
    });
    return inPart(rows, MOST_SHOWN, "minion", (shown) => table(["Minion", "Outcome", ""], shown));
  };
  const look = async () => {
    const asked = running();
    const histories = await lookUp(asked, "schedule.history", { name });
    for (const minion of asked) {
      const own = firings.get(minion);
      own.result = String(firingsOf(histories[minion]?.ret, name).find((each) => each.jid === own.jid)?.result ?? "running");
      own.reason = histories[minion] ? "" : "It is not connected";
    }
    return draw();
  };
  const progress = region(draw);
  let isOpen = true;
  const closed = ask(`${name}, run now`, progress).then(() => (isOpen = false));
  for (let delay = FIRST_LOOK; isOpen && running().length; delay = Math.min(delay * 1.5, SLOWEST_LOOK)) {
    await Promise.race([closed, new Promise((resolve) => setTimeout(resolve, delay))]);
    if (isOpen) await progress.reload(look);
  }
  await closed;
}

async function onMinions(target, refresh) {
  const answers = await lookUp(target, QUESTIONS, undefined, [[{ __kwarg__: true, return_yaml: false }], [], [], []]);
  const [groups, troubles] = [new Map(), new Map()];
  let isWhole = true;
  for (const [minion, answer] of Object.entries(answers).sort()) {
    const [jobs, history, isEnabled, errors] = isMapping(answer.ret) ? QUESTIONS.map((each) => answer.ret[each]) : [answer.ret];
    if (!isMapping(jobs)) {
      isWhole = false;
      gather(troubles, answer ? asText(jobs) : "It did not answer", minion);
      continue;
    }
    for (const error of [errors, isMapping(history) ? [] : history].flat()) gather(troubles, asText(error), minion);
    for (const [name, job] of Object.entries(jobs).filter(([, each]) => isMapping(each))) {
      gather(groups, asJson([name, job, isEnabled]), { name, job, minion, isOff: isEnabled === false, firings: firingsOf(history, name) });
    }
  }
  const rows = [...groups.values()].map((alike) => {
    const [{ name, job, isOff }] = alike;
    const minions = alike.map((each) => each.minion);
    const button = h(".actions", action("Run now", () => runNow(name, job, minions).then(refresh)));
    return row(name, job, isOff, alike.flatMap((each) => latest(each.minion, each.firings)), everyOne(minions), button);
  });
  const list = (shown) => table(COLUMNS, shown, "These minions have no scheduled job.");
  return [
    [...troubles].map(([why, minions]) => fault(new Error(`${named(minions)}: ${why}`))),
    (rows.length > 0 || (isWhole && !troubles.size)) && inPart(rows, MOST_SHOWN, "job", list),
  ];
}

async function onMaster() {
  const [{ _errors: faults = [], ...jobs }, history, enabled] = await Promise.all(QUESTIONS.slice(0, 3).map((each) => runner(each)));
  const rows = Object.entries(jobs).map(([name, job]) => row(name, job, enabled === false, latest("the master", firingsOf(history, name)), "the master"));
  return [faults.map((each) => h("p.fault", each)), (rows.length > 0 || !faults.length) && table(COLUMNS, rows, "The master has no scheduled job.")];
}

export default function schedules({ target }, signal) {
  const refresh = () => signal.aborted || minions.reload();
  const minions = region(async () => {
    const isTooLarge = !target && (await request("ui/reach", { body: { target: "*" } })).matched > MOST_ASKED_UNBIDDEN;
    return isTooLarge ? empty("Each minion holds its own schedule. Choose which to ask.") : onMinions(target || "*", refresh);
  });
  const show = (fields) => {
    target = fields.target;
    remember("schedules", { target });
    minions.replaceChildren(h("p.empty", "Loading…"));
    refresh();
  };
  return [
    heading("Schedules"),
    form("bar", show, field("Target", { name: "target", value: target || "*", required: true }), h("button", "Show")),
    minions,
    h("h2", "On the master"),
    region(onMaster),
  ];
}
