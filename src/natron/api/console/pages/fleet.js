import { request } from "../api.js";
import { address, field, form, h, heading, link, pager, region, status, table, throttled, tiles } from "../dom.js";

const PAGE = 100;

// A bare word finds the ids that hold it. Anything else is a compound target.
const asTarget = (typed) => (/^[\w.-]*$/.test(typed) ? `*${typed}*`.replace("**", "*") : typed);

export default function fleet({ search = "" }, signal) {
  const query = { target: asTarget(search), offline: false, start: 0 };
  const run = h("a.button", "Run on these");
  const list = region(async () => {
    run.href = address("run", { target: query.target });
    const { matched, connected, listed, rows } = await request("ui/fleet", { query });
    const cells = rows.map((row) => [
      link(row.id, "minion", { id: row.id }),
      status(row.connected ? "connected" : "offline"),
      row.osfinger ?? row.os,
      h("span.mono", row.address),
      row.role ?? row.roles,
      row.natronversion,
    ]);
    return [
      tiles(["Minions", matched], ["Connected", connected, "good"], ["Offline", matched - connected, "bad"]),
      table(["Minion", "Status", "System", "Address", "Role", "Natron"], cells, "No minion matches."),
      pager(query.start, PAGE, listed, (start) => change({ start })),
    ];
  });
  const change = (part) => {
    Object.assign(query, { start: 0 }, part);
    list.reload();
  };
  const find = throttled(() => {
    const typed = box.querySelector("input").value.trim();
    if (!signal.aborted) history.replaceState(null, "", address("fleet", typed ? { search: typed } : {}));
    change({ target: asTarget(typed) });
  });
  const box = field("Search", { type: "search", value: search, placeholder: "web, or a target: G@os:Debian and not db*", oninput: find });
  const offline = h("input", { type: "checkbox", onchange: () => change({ offline: offline.checked }) });

  list.keepFresh(signal);

  return [heading("Fleet", run), form("bar", find, box, h("label.check", offline, "Only offline")), list];
}
