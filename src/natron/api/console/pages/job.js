import { listen, request, start, url } from "../api.js";
import { action, ask, counted, disclosure, fault, field, fill, h, heading, link, pager, region, status, throttled, tiles, when } from "../dom.js";
import { block, isStateRun, stateRow, stateRun } from "../results.js";
import { undo } from "../undo.js";

const PAGE = 50;
const MOST_OUTPUT = 20_000;
const hasEnded = (target) => !["sent", "running"].includes(target.state);

// One minion's part in the job. Its row is built only while it is on the page that is shown.
class Target {
  state = "sent";
  output = "";
  results = [];
  isStale = true;

  constructor(jid, minion) {
    this.minion = minion;
    this.path = `ui/jobs/${encodeURIComponent(jid)}/minions/${encodeURIComponent(minion)}`;
  }

  take({ events = [], ...news }) {
    if (hasEnded(this) && this.state === news.state) return;
    Object.assign(this, news, { isStale: true });
    for (const [kind, data] of events) {
      if (kind === "state_started") this.current = data;
      if (kind === "state_ended") this.results.push([data.tag, data.result]);
      if (kind === "output") this.output = (this.output + data.text).slice(-MOST_OUTPUT);
    }
  }

  get rank() {
    if (!hasEnded(this)) return 1;
    return this.state !== "done" ? 0 : this.counts?.changed ? 2 : 3;
  }

  row(open) {
    this.element ??= disclosure([], () => (hasEnded(this) ? this.returned() : this.live()), open);
    if (this.isStale) {
      fill(this.element.firstChild, status(this.state), h("span.name", this.minion), h("span.rest.quiet", this.brief()));
      this.element.refresh();
    }
    this.isStale = false;
    return this.element;
  }

  brief() {
    if (this.counts) {
      const { states, changed, failed, dry } = this.counts;
      const changes = changed > 0 && [", ", h("span.change", `${changed} ${dry ? "would change" : "changed"}`)];
      return [counted(states, "state"), changes, failed > 0 && [", ", h("span.bad", `${failed} failed`)]];
    }
    if (hasEnded(this) || !this.current) return h("span.mono", this.preview);
    const { number, total, id } = this.current;
    return [h("progress", { value: Number(number) || 0, max: Number(total) || 1 }), ` ${Number(number) + 1} of ${total}: ${id}`];
  }

  live() {
    const notable = this.results.filter(([, each]) => each?.result !== true || Object.keys(each.changes ?? {}).length);
    this.liveRows ??= [];
    this.liveRows.push(...notable.slice(this.liveRows.length).map((each) => stateRow(...each)));
    return [this.liveRows.length > 0 && h(".card.rows", this.liveRows), this.output && block(this.output)];
  }

  async returned() {
    const { value } = await request(this.path);
    if (!isStateRun(value)) return block(value);
    const failed = () => picture.replaceWith(fault(new Error("The minion is not connected, or its journal does not have this run.")));
    const picture = h("img.graph", { alt: "The run's states in time, with its critical path", onerror: failed });
    const graph = disclosure(h("span.name", "Graph"), () => Object.assign(picture, { src: url(`${this.path}/graph`) }));
    return [stateRun(value), !this.counts?.dry && h(".card", graph), h("p", link(`About ${this.minion}`, "minion", { id: this.minion }))];
  }
}

function follow(job, buttons, signal) {
  const targets = new Map(job.minions.map((minion) => [minion, new Target(job.jid, minion)]));
  const view = { filter: "", start: 0 };
  const [totals, list, pages, trouble] = [h(""), h(".card.rows"), h(""), h("")];
  const all = (wanted) => [...targets.values()].filter(wanted);
  const names = (wanted) => all(wanted).map((each) => each.minion);
  const stop = action("Stop", async () => {
    const running = names((each) => !hasEnded(each));
    if (await ask(`Stop the job on ${counted(running.length, "minion")}?`, null, "Stop it")) await start(running, "saltutil.kill_job", [job.jid]);
  });
  const hasChanged = (each) => each.counts?.changed > 0 && !each.counts.dry;
  const takeBack = action("Undo", () => undo(job.jid, names(hasChanged)));
  fill(buttons, stop, takeBack);

  const draw = () => {
    const count = (rank) => all((each) => each.rank === rank).length;
    fill(totals, tiles(["Running", count(1), "busy"], ["Done", count(2) + count(3), "good"], ["With changes", all((each) => each.counts?.changed).length, "change"], ["Failed or lost", count(0), "bad"]));
    [stop.hidden, takeBack.hidden] = [!count(1), count(1) > 0 || !all(hasChanged).length];
    const found = all((each) => each.minion.includes(view.filter));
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
  const source = listen(`ui/jobs/${encodeURIComponent(job.jid)}/news`, {}, signal, (updates) => {
    if (updates === null) source.close();
    for (const update of updates ?? []) targets.get(update.minion)?.take(update);
    redraw();
  });
  source.onopen = () => fill(trouble);
  source.onerror = () => fill(trouble, fault(new Error("The news of this job has stopped. The job itself goes on.")));
  draw();
  const filter = targets.size > 10 && h(".bar", field("Filter minions", { type: "search", oninput: (event) => change({ filter: event.target.value }) }));
  return [trouble, totals, filter, list, pages];
}

export default function job({ jid = "" }, signal) {
  const buttons = h(".actions");
  const top = heading("Job", buttons);
  const body = region(async () => {
    const found = await request(`ui/jobs/${encodeURIComponent(jid)}`);
    if (signal.aborted) return null;
    fill(top.firstChild, found.fun, " ", h("span.quiet.mono", found.arguments));
    const about = h("p.quiet", "On ", h("code", found.target || "the master"), `, by ${found.user} at `, when(found.created), ` · ${found.jid}`);
    return [about, follow(found, buttons, signal)];
  });
  return [top, body];
}
