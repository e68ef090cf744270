import { listen, request, url } from "../api.js";
import { action, ask, counted, disclosure, everyOne, fault, field, fill, h, heading, isMapping, link, named, pager, region, status, table, throttled, tiles, when, worded } from "../dom.js";
import { block, isNotable, returned, stateRow } from "../results.js";
import { undo } from "../undo.js";
import { describedTarget } from "./jobs.js";

const PAGE = 50;
const MOST_OUTPUT = 20_000;
const LOOK_AGAIN = 3000;
const hasEnded = (target) => !["sent", "running"].includes(target.state);
// A minion that has stopped answering may well be at work still.
const mayBeRunning = (target) => !hasEnded(target) || target.state === "timed out";
const isRunner = (job) => job.fun.startsWith("runner.");

// One minion's part in the job. Its row is built only while it is on the page that is shown.
class Target {
  state = "sent";
  summary = {};
  output = "";
  results = [];
  isStale = true;

  constructor(job, minion) {
    Object.assign(this, { job, minion });
    [this.undoneBy, this.isUndone] = Object.hasOwn(job.undos, minion) ? job.undos[minion] : [];
    this.path = `ui/jobs/${encodeURIComponent(job.jid)}/minions/${encodeURIComponent(minion)}`;
  }

  take({ events = [], ...news }) {
    if (hasEnded(this) && this.state === news.state) return;
    Object.assign(this, { standing: null, preview: null, summary: {} }, news, { isStale: true });
    for (const [kind, data] of events) {
      if (kind === "state_started") [this.current, this.waiting] = [data, null];
      if (kind === "waiting") this.waiting = String(data.text);
      if (kind === "state_ended" && isMapping(data.result) && isNotable(data.result)) this.results.push([data.tag, data.result]);
      if (kind === "output") this.output = (this.output + data.text).slice(-MOST_OUTPUT);
    }
  }

  get rank() {
    return hasEnded(this) ? ({ failed: 0, changed: 2, pending: 2 }[this.summary.outcome] ?? 3) : 1;
  }

  // A run that was cut off, or whose return is too large to count, may have changed things too.
  get mayHaveChanged() {
    const { changed, states } = this.summary;
    return changed > 0 || ["killed", "crashed", "timed out"].includes(this.state) || (this.state === "done" && states === undefined);
  }

  row(open) {
    this.element ??= disclosure([], () => (hasEnded(this) ? this.returned() : this.live()), open);
    if (this.isStale) {
      const standing = isRunner(this.job) && !hasEnded(this) ? status("unknown", "no result yet") : status(worded(this.standing ?? this.state));
      fill(this.element.firstChild, standing, h("span.name", this.minion), h("span.rest.quiet", this.brief()), this.undoneBy && status(this.isUndone ? "undone" : "partly undone"));
      this.element.refresh();
    }
    this.isStale = false;
    return this.element;
  }

  brief() {
    const { states, changed, failed, pending, kind } = this.summary;
    if (states !== undefined) {
      const part = (count, tone, words) => count > 0 && [", ", h(`span.${tone}`, `${count} ${words}`)];
      const [noun, made, due] = kind === "undo" ? ["step", "taken back", "to take back"] : ["state", "changed", "would change"];
      const total = ["killed", "crashed"].includes(this.state) ? "Cut off" : counted(states, noun);
      return [total, part(changed, "change", made), part(pending, "change", due), part(failed, "bad", "failed")];
    }
    if (hasEnded(this)) return [this.state === "failed" && !kind && h("span.bad", `exit status ${this.retcode} `), h("span.mono", this.preview)];
    if (this.waiting || !this.current) return this.waiting ?? "";
    const { number, total, id } = this.current;
    return [h("progress", { value: Number(number) || 0, max: Number(total) || 1 }), ` ${Number(number) + 1} of ${total}: ${id}`];
  }

  live() {
    this.liveRows ??= [];
    this.liveRows.push(...this.results.slice(this.liveRows.length).map(([tag, result]) => stateRow(tag, result, this.job.kind !== "states")));
    const output = this.output && block(this.output);
    if (output) requestAnimationFrame(() => (output.scrollTop = output.scrollHeight));
    const note = h("p.quiet", "This is only what has been heard since the page was opened. The return will tell all.");
    return [this.liveRows.length > 0 && h(".card.rows", this.liveRows), output, !isRunner(this.job) && note];
  }

  async returned() {
    const { value } = await request(this.path);
    const { kind, states, undoes } = this.summary;
    const failed = () => picture.replaceWith(fault(new Error("There is no graph. It needs the right to journal.show, the minion to be connected, and the run in its journal.")));
    const picture = h("img.graph", { alt: "The run's states in time, with its critical path", onerror: failed });
    const graph = disclosure(h("span.name", "Graph"), () => Object.assign(picture, { src: url(`${this.path}/graph`) }));
    const links = [
      this.undoneBy && link("The undo of this run", "job", { jid: this.undoneBy }),
      undoes && link("The run that this took back", "job", { jid: undoes }),
      !isRunner(this.job) && link(`About ${this.minion}`, "minion", { id: this.minion }),
    ];
    const hasGraph = kind === "states" && states > 0 && !isRunner(this.job);
    return [returned(value, kind), hasGraph && h(".card", graph), links.map((each) => each && h("p", each))];
  }
}

async function stopOn(job, minions) {
  if (!(await ask(`Stop the job on ${counted(minions.length, "minion")}?`, everyOne(minions), "Stop it"))) return;
  const left = Object.entries(await request(`ui/jobs/${encodeURIComponent(job.jid)}/stop`, { body: {} }));
  const content = [h("p", "The job may still be running there."), table(["Minion", "Why"], left)];
  if (left.length) await ask(`Could not stop it on ${named(left.map(([minion]) => minion))}`, content);
}

function totalsOf(job, count) {
  const ending = (outcome) => count((each) => each.summary.outcome === outcome);
  const [changed, pending] = [count((each) => each.summary.changed > 0), count((each) => each.summary.pending > 0)];
  const isDry = ["dry run", "plan"].includes(job.kind);
  return tiles(
    [isRunner(job) ? "No result yet" : "Running", count((each) => !hasEnded(each)), "busy"],
    (!job.kind || ending("done") > 0) && ["Done", ending("done"), "good"],
    job.kind && !isDry && [job.kind === "undo" ? "Taken back" : "With changes", changed, "change"],
    (isDry || pending > 0) && ["Would change", pending, "change"],
    job.kind && ["Unchanged", ending("unchanged"), "good"],
    ["Failed or lost", ending("failed"), "bad"],
  );
}

function follow(job, buttons, signal) {
  const targets = new Map(job.minions.map((minion) => [minion, new Target(job, minion)]));
  const view = { filter: "", start: 0 };
  const [totals, list, pages, trouble] = [h(""), h(".card.rows"), h(""), h("")];
  const all = (wanted) => [...targets.values()].filter(wanted);
  const names = (wanted) => all(wanted).map((each) => each.minion);
  const canBeUndone = (each) => job.kind === "states" && each.mayHaveChanged && !each.isUndone;
  const stop = action("Stop", () => stopOn(job, names(mayBeRunning)));
  const takeBack = action("Undo", () => undo(job.jid, names(canBeUndone)));
  fill(buttons, !isRunner(job) && [stop, takeBack]);

  const draw = () => {
    fill(totals, totalsOf(job, (wanted) => all(wanted).length));
    [stop.hidden, takeBack.hidden] = [!all(mayBeRunning).length, all(hasEnded).length < targets.size || !all(canBeUndone).length];
    const found = all((each) => each.minion.toLowerCase().includes(view.filter.toLowerCase()));
    if (targets.size > PAGE) found.sort((one, other) => one.rank - other.rank);
    const rows = found.slice(view.start, view.start + PAGE).map((each, index) => each.row(targets.size <= 3 || index === 0));
    if (rows.length !== list.children.length || rows.some((row, index) => row !== list.children[index])) fill(list, rows);
    fill(pages, pager(view.start, PAGE, found.length, (start) => change({ start })));
  };
  const change = (part) => {
    Object.assign(view, { start: 0 }, part);
    draw();
  };
  const redraw = throttled(draw);
  const tell = (isLive) => fill(trouble, !isLive && fault(new Error("The master cannot be reached, so this page may be out of date. Trying again…")));
  const hear = () => {
    const ended = new AbortController();
    const take = (updates) => {
      if (updates === null) {
        ended.abort();
        // A runner's result, or a late return, is stored with no news of it.
        if (all(mayBeRunning).length) setTimeout(hear, LOOK_AGAIN * (1 + targets.size / PAGE));
      }
      for (const update of updates ?? []) targets.get(update.minion)?.take(update);
      redraw();
    };
    listen(`ui/jobs/${encodeURIComponent(job.jid)}/news`, {}, AbortSignal.any([signal, ended.signal]), take, tell);
  };
  hear();
  draw();
  const filter = targets.size > 10 && h(".bar", field("Filter minions", { type: "search", oninput: (event) => change({ filter: event.target.value }) }));
  return [trouble, totals, filter, list, pages];
}

export default function job({ jid = "" }, signal) {
  const buttons = h(".actions");
  const top = heading("Job", buttons);
  const body = region(async () => {
    if (!/^\d+$/.test(jid)) throw new Error("This address names no job");
    const found = await request(`ui/jobs/${jid}`);
    if (signal.aborted) return null;
    fill(top.firstChild, found.fun, " ", h("span.quiet.mono", found.arguments));
    const about = h("p.quiet", "On ", describedTarget(found), `, by ${found.user} at `, when(found.created), ` · ${found.jid}`);
    return [about, follow(found, buttons, signal)];
  });
  return [top, body];
}
