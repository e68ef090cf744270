// Builds elements. Strings always become text nodes, so nothing that a minion says is ever parsed as HTML.

export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  if (properties?.constructor === Object) {
    for (const [name, value] of Object.entries(properties)) {
      if (name.includes("-") || name === "role") element.setAttribute(name, value);
      else element[name] = value;
    }
  } else {
    children.unshift(properties);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const named = (names) => names.slice(0, 5).join(", ") + (names.length > 5 ? ` and ${number(names.length - 5)} more` : "");
export const asJson = (value, indent) => JSON.stringify(value, (_, each) => (typeof each === "bigint" ? JSON.rawJSON(String(each)) : each), indent);
export const asText = (value) => (typeof value === "string" ? value : asJson(value, 2));
export const isMapping = (value) => value !== null && typeof value === "object" && Object.getPrototypeOf(value) === Object.prototype;

export const address = (page, query = {}) => `#/${page}${Object.keys(query).length ? `?${new URLSearchParams(query)}` : ""}`;
export const link = (text, page, query) => h("a", { href: address(page, query) }, text);
export const remember = (page, query) => history.replaceState(null, "", address(page, query));
export const heading = (title, ...beside) => h("header", h("h1", title), beside);
export const empty = (text) => h(".card", h("p.empty", text));
export const fault = (error) => h("p.fault", { role: "alert" }, [error.message, error.hint].filter(Boolean).join("\n"));
export const field = (label, properties) => h("label", label, h("input", { autocomplete: "off", spellcheck: false, ...properties }));

const TONES = {
  good: ["done", "connected", "up", "unchanged", "repaired"],
  change: ["changed", "would change", "pending", "skipped", "undone", "drifted", "disabled"],
  busy: ["running", "sent", "connecting", "idle", "unknown"],
};

export function status(word, text = word) {
  return h(`span.status.${Object.keys(TONES).find((tone) => TONES[tone].includes(word)) ?? "bad"}`, text);
}

// For what the master says of a target. Its "pending" is a change that a dry run foresees.
export const worded = (standing) => (standing === "pending" ? "would change" : standing);

// Every name, behind the first few.
export function everyOne(names) {
  return names.length > 5 ? disclosure(h("span", named(names)), () => h("p", names.join(", "))) : named(names);
}

export function when(seconds) {
  if (!seconds) return "";
  // With no zone, it cannot be placed on this browser's clock.
  if (typeof seconds !== "number" && !/(Z|[+-]\d\d:\d\d)$/.test(seconds)) return h("time", `${String(seconds).replace("T", " ")}, its own time`);
  const date = new Date(typeof seconds === "number" ? seconds * 1000 : seconds);
  const isToday = date.toDateString() === new Date().toDateString();
  return h("time", { title: date.toString() }, isToday ? date.toLocaleTimeString("en-GB") : date.toLocaleString("sv"));
}

export function tiles(...entries) {
  const tile = ([label, count, tone]) => h(".card", h(`strong.${count ? (tone ?? "") : ""}`, number(count)), h("span.quiet", label));
  return h(".tiles", entries.filter(Boolean).map(tile));
}

export function table(columns, rows, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const head = h("tr", columns.map((column) => h("th", { scope: "col" }, column)));
  return h(".card", h("table", h("thead", head), h("tbody", rows.map((row) => h("tr", row.map((cell) => h("td", {}, cell)))))));
}

// Names a control by what it acts on, so that the focus can return to it once the rows have been built again.
const placeOf = (control) => control && [control.closest("tr")?.firstChild.textContent, control.textContent, control.href].join("\n");

// A region that `work` fills, or that says why it could not.
export function region(work) {
  const element = h("", h("p.empty", "Loading…"));
  element.reload = async (other = work) => {
    const turn = (element.turn = Symbol());
    const content = await other().catch(fault);
    if (element.turn !== turn) return;
    const place = placeOf(element.contains(document.activeElement) && document.activeElement);
    fill(element, content);
    if (place) [...element.querySelectorAll("a, button")].find((each) => placeOf(each) === place)?.focus({ preventScroll: true });
  };
  element.keepFresh = (signal) => {
    const isInUse = () => (!getSelection().isCollapsed && element.contains(getSelection().anchorNode)) || document.querySelector("dialog");
    const timer = setInterval(() => document.hidden || isInUse() || element.reload(), 5000);
    signal.addEventListener("abort", () => clearInterval(timer));
  };
  element.reload();
  return element;
}

// A row that opens, and builds what it holds only then.
export function disclosure(summary, content, open = false) {
  const inside = h(".inside");
  const show = async () => fill(inside, await Promise.resolve().then(content).catch(fault));
  const element = h("details", { open, ontoggle: () => element.open && show() }, h("summary", summary), inside);
  element.refresh = () => element.open && show();
  return element;
}

// A button that shows its own failure in a dialog.
export function action(label, work, kind = "") {
  const onclick = async () => {
    button.disabled = true;
    await Promise.resolve().then(work).catch((error) => ask(`${label} failed`, fault(error)));
    button.disabled = false;
  };
  const button = h(`button.${kind}`, { type: "button", onclick }, label);
  return button;
}

// While one submission is under way, another does nothing.
export function form(selector, submit, ...children) {
  let isBusy = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target, event.submitter)));
    } finally {
      isBusy = false;
    }
  };
  return h(`form.${selector}`, { onsubmit }, children);
}

// Gives the label of the chosen button, or "" if the dialog was dismissed.
export function ask(title, content, ...choices) {
  const buttons = [
    h("button", { value: "", autofocus: true }, choices.length ? "Cancel" : "Close"),
    choices.map((choice) => h("button.primary", { value: choice }, choice)),
  ];
  const dialog = h("dialog", { "aria-label": title }, h("h2", title), h(".body", content ?? null), h("form.actions", { method: "dialog" }, buttons));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

// Opens a job's page, and ends once this one has gone, so that nothing on it can start the job again meanwhile.
export function showJob(jid) {
  location.hash = address("job", { jid });
  return new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
}

export function pager(start, size, total, go) {
  if (total <= size) return null;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    h("span.quiet", `${number(start + 1)}–${number(Math.min(start + size, total))} of ${number(total)}`),
    h("button", { disabled: !start, onclick: () => go(start - size) }, "Previous"),
    h("button", { disabled: start + size >= total, onclick: () => go(start + size) }, "Next"),
  );
}

// Calls `draw` at most a few times a second, however often it is asked for.
export function throttled(draw) {
  let timer = null;
  return () => {
    timer ??= setTimeout(() => {
      timer = null;
      draw();
    }, 120);
  };
}
