import { listen } from "../api.js";
import { address, disclosure, field, fill, form, h, heading, status, throttled, when } from "../dom.js";
import { block } from "../results.js";

const MOST_KEPT = 200;

export default function events({ tag = "*" }, signal) {
  const waiting = h("p.empty", "Waiting for events…");
  const [list, state] = [h(".card.rows", waiting), h("span", { role: "status" })];
  const paused = h("input", { type: "checkbox", onchange: () => draw() });
  const fresh = [];
  const draw = throttled(() => {
    if (paused.checked || !fresh.length) return;
    waiting.remove();
    for (const event of fresh.splice(0)) {
      const summary = [h("span.quiet", when(event.data._stamp && `${event.data._stamp}Z`)), h("span.rest.mono", event.tag)];
      list.prepend(disclosure(summary, () => block(event.data)));
    }
    while (list.children.length > MOST_KEPT) list.lastChild.remove();
  });
  const query = { tag };
  const take = ({ after, events: page }) => {
    query.after = after;
    for (const event of page) if (fresh.push(event) > MOST_KEPT) fresh.shift();
    draw();
  };
  listen("ui/bus", query, signal, take, (isLive) => fill(state, isLive ? status("connected", "live") : status("offline", "not connected, trying again")));
  const filter = (fields) => (location.hash = address("events", { tag: fields.tag || "*" }));
  const tags = field("Tags", { name: "tag", value: tag, placeholder: "salt/job/*" });
  return [heading("Events", state), form("bar", filter, tags, h("button", "Filter"), h("label.check", paused, "Pause")), list];
}
