import { request } from "../api.js";
import { address, h, heading, link, number, region, status, table, when } from "../dom.js";

export default function jobs({ before }, signal) {
  const list = region(async () => {
    const { jobs: page, older } = await request("ui/jobs", { query: before ? { before } : {} });
    const rows = page.map((job) => [
      when(job.created),
      [link(job.fun, "job", { jid: job.jid }), " ", h("span.quiet.mono", job.arguments)],
      h("span.mono", job.target),
      job.user,
      Object.entries(job.tally).map(([state, count]) => status(state, `${number(count)} ${state}`)),
    ]);
    return [
      table(["Started", "Function", "Target", "User", "Minions"], rows, "No job has run yet."),
      older && h("nav.pager", h("a.button", { href: address("jobs", { before: older }) }, "Older")),
    ];
  });
  list.keepFresh(signal);
  return [heading("Jobs"), list];
}
