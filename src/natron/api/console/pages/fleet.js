import { request } from "../api.js";
import { address, field, form, h, heading, link, pager, region, remember, status, table, throttled, tiles } from "../dom.js";

const PAGE = 100;

// A bare word finds the ids that hold it. Anything else is a compound target.
const asTarget = (typed) => (/^[\w.-]*$/.test(typed) ? `*${typed}*`.replace("**", "*") : typed);

export default function fleet({ search = "", offline: onlyOffline }, signal) {
  const query = { target: asTarget(search), offline: Boolean(onlyOffline), start: 0 };
  const run = h("a.button", { hidden: true }, "Run on these");
  const list = region(async () => {
    const asked = JSON.stringify(query);
    const { matched, connected, listed, rows, target } = await request("ui/fleet", { query });
    if (asked === JSON.stringify(query)) Object.assign(run, { hidden: !target, href: address("run", { target }) });
    if (listed && !rows.length) return void change({});
    const cells = rows.map((row) => [
      link(row.id, "minion", { id: row.id }),
      status(row.connected ? "connected" : "offline"),
      row.osfinger ?? row.os,
      h("span.mono", row.address),
      row.role ?? row.roles,
      row.natronversion ? `Natron ${row.natronversion}` : row.saltversion && `Salt ${row.saltversion}`,
    ]);
    return [
      tiles(["Minions", matched], ["Connected", connected, "good"], ["Offline", matched - connected, "bad"]),
      table(["Minion", "Status", "System", "Address", "Role", "Agent"], cells, matched ? "None of them is offline." : "No minion matches."),
      pager(query.start, PAGE, listed, (start) => change({ start })),
    ];
  });
  const change = (part) => {
    Object.assign(query, { start: 0 }, part);
    list.reload();
  };
  const reload = throttled(() => list.reload());
  // Until the list shows what was asked for, there are no "these" to run on.
  const find = () => {
    const typed = box.querySelector("input").value.trim();
    remember("fleet", { ...(typed && { search: typed }), ...(offline.checked && { offline: 1 }) });
    Object.assign(query, { target: asTarget(typed), offline: offline.checked, start: 0 });
    run.hidden = true;
    reload();
  };
  const box = field("Search", { type: "search", value: search, placeholder: "web, or a target: G@os:Debian and not db*", oninput: find });
  const offline = h("input", { type: "checkbox", checked: query.offline, onchange: find });

  list.keepFresh(signal);

  return [heading("Fleet", run), form("bar", find, box, h("label.check", offline, "Only offline")), list];
}
