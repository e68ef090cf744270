import { runner } from "../api.js";
import { action, h, heading, link, region, status, table, when } from "../dom.js";

const MOST_SHOWN = 500;

export default function devices() {
  const list = region(async () => {
    const all = Object.entries(await runner("manage.devices"));
    all.sort(([, one], [, other]) => Boolean(other.last_error) - Boolean(one.last_error));
    const rows = all.slice(0, MOST_SHOWN).map(([id, each]) => [
      link(id, "minion", { id }),
      status(String(each.state)),
      String(each.proxytype ?? ""),
      when(each.since),
      String(each.last_error ?? ""),
      when(each.next_retry),
    ]);
    return [
      h("p.quiet", "As of ", when(Date.now() / 1000)),
      table(["Device", "State", "Type", "Since", "Last error", "Next retry"], rows, "No minion is a network device."),
      all.length > MOST_SHOWN && h("p.quiet", `And ${all.length - MOST_SHOWN} more. Those with an error come first.`),
    ];
  });
  return [heading("Devices", action("Refresh", () => list.reload())), list];
}
