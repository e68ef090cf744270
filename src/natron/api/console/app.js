// The frame: logging in, the pages' addresses, the theme and the keyboard.

import { request } from "./api.js";
import { action, address, fault, field, fill, form, h } from "./dom.js";
import devices from "./pages/devices.js";
import events from "./pages/events.js";
import fleet from "./pages/fleet.js";
import job from "./pages/job.js";
import jobs from "./pages/jobs.js";
import keys from "./pages/keys.js";
import minion from "./pages/minion.js";
import run from "./pages/run.js";
import schedules from "./pages/schedules.js";

const MENU = { fleet, run, jobs, keys, schedules, devices, events };
const PAGES = new Map(Object.entries({ ...MENU, minion, job }));
const SECTIONS = { minion: "fleet", job: "jobs" };
const titled = (word) => word[0].toUpperCase() + word.slice(1);
const brand = () => h(".brand", h("img", { src: "icon.svg", alt: "" }), "Natron");

let main = null;
let leaving = new AbortController();

// A question about one page must not be answered on another.
function leave() {
  leaving.abort();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close("");
}

function showPage() {
  if (location.hash.startsWith("#invitation=")) return begin();
  if (!main) return;
  leave();
  leaving = new AbortController();
  const [wanted, query] = location.hash.slice(2).split("?");
  const name = PAGES.has(wanted) ? wanted : "fleet";
  for (const item of document.querySelectorAll(".side a")) {
    item.ariaCurrent = item.hash === address(SECTIONS[name] ?? name) ? "page" : null;
  }
  fill(main, PAGES.get(name)(Object.fromEntries(new URLSearchParams(query)), leaving.signal));
  document.title = `${main.querySelector("h1").textContent} · Natron`;
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = dataset.theme = isDark ? "light" : "dark";
}

function showFrame(session) {
  const items = Object.keys(MENU).map((name) => h("a", { href: address(name) }, titled(name), h("kbd", { "aria-hidden": true }, `g ${name[0]}`)));
  const logOut = action("Log out", () => request("logout", { body: {} }).then(() => showLogin()));
  const footer = h("footer", h("span.quiet", session.user), h("button", { onclick: switchTheme }, "Theme"), logOut);
  main = h("main", { tabIndex: -1 });
  fill(document.body, h(".frame", h("nav.side", { "aria-label": "Main" }, brand(), items, footer), main));
  showPage();
}

async function showLogin(error) {
  main = null;
  leave();
  const { eauth } = await request("login").catch((cause) => ((error = cause), {}));
  if (!eauth) return fill(document.body, h("main.card.login", brand(), fault(error), action("Try again", begin)));
  const trouble = h("", error && fault(error));
  const submit = (body) =>
    request("login", { body }).then(
      (answer) => showFrame(answer.return[0]),
      (refusal) => fill(trouble, fault(refusal)),
    );
  const fields = [
    field("User", { name: "username", autocomplete: "username", required: true }),
    field("Password", { name: "password", type: "password", autocomplete: "current-password", required: true }),
    h("label", { hidden: eauth.length < 2 }, "Log in with", h("select", { name: "eauth" }, eauth.map((each) => h("option", each)))),
    h("button.primary", "Log in"),
  ];
  const invitation = h("p.quiet", "This master has no external_auth. For a link that logs you in, run ", h("code", "natron api --invite NAME"));
  fill(document.body, h("main.card.login", brand(), eauth.length ? form("fields", submit, fields) : invitation, trouble));
  document.querySelector("input")?.focus();
}

async function begin() {
  const password = new URLSearchParams(location.hash.slice(1)).get("invitation");
  if (password) history.replaceState(null, "", address("fleet"));
  try {
    const answer = await (password ? request("login", { body: { eauth: "invitation", password } }) : request("session"));
    showFrame(answer.return[0]);
  } catch (error) {
    showLogin(password || error.status !== 401 ? error : null);
  }
}

let lastKey = null;
addEventListener("keydown", (event) => {
  if (!main || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog")) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") main.focus();
    return;
  }
  const page = lastKey === "g" && Object.keys(MENU).find((name) => name[0] === event.key);
  lastKey = event.key;
  if (page) location.hash = address(page);
  if (event.key === "/") main.querySelector("input")?.focus();
  if (page || event.key === "/") event.preventDefault();
});
// The second click of a double click would land on whatever the first one brought up, such as a dialog's Apply.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button") || event.target.closest(".pager")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);
addEventListener("hashchange", showPage);
addEventListener("loggedout", () => main && showLogin(new Error("Your login has ended")));
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
begin();
