import { request } from "../api.js";
import { address, h, heading, link, number, region, status, table, when, worded } from "../dom.js";

export function describedTarget({ fun, target, tgt_type: type }) {
  if (fun.startsWith("runner.") || !target) return "the master";
  return [!["glob", "list", "compound"].includes(type) && `${type} `, h("span.mono", target)];
}

export default function jobs({ before }, signal) {
  const list = region(async () => {
    const { jobs: page, older } = await request("ui/jobs", { query: before ? { before } : {} });
    const rows = page.map((job) => [
      when(job.created),
      [link(job.fun, "job", { jid: job.jid }), " ", h("span.quiet.mono", job.arguments)],
      describedTarget(job),
      job.user,
      Object.keys(job.tally).length
        ? Object.entries(job.tally).map(([state, count]) => status(worded(state), `${number(count)} ${worded(state)}`))
        : status("unknown", "no result yet"),
    ]);
    return [
      table(["Started", "Function", "Target", "User", "Minions"], rows, older ? "Only look-ups ran in this stretch." : before ? "There is no older job." : "No job has run yet."),
      older && h("nav.pager", h("a.button", { href: address("jobs", { before: older }) }, "Older")),
    ];
  });
  list.keepFresh(signal);
  return [heading("Jobs"), list];
}
