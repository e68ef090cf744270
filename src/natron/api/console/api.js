// Talks to the API. The login is a cookie that scripts cannot read.

import { asText } from "./dom.js";

const [FIRST_RETRY, SLOWEST_RETRY] = [500, 5000];

export const url = (path, query = {}) => `../${path}?${new URLSearchParams(query)}`;

// An integer that a double would round is kept whole.
function parse(text) {
  const exact = (_, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value);
  return JSON.parse(text, /[ [-]\d{16}/.test(text) ? exact : undefined);
}

export async function request(path, { query, body } = {}) {
  const headers = { Accept: "application/json", "Content-Type": "application/json" };
  const options = body === undefined ? { headers } : { headers, method: "POST", body: JSON.stringify(body) };
  const response = await fetch(url(path, query), options).catch(() => {
    throw new Error("The API does not answer");
  });
  const answer = await response.text().then(parse).catch(() => {
    throw Object.assign(new Error(`The API's answer, of status ${response.status}, cannot be read`), { status: response.status });
  });
  if (response.ok) return answer;
  if (response.status === 401 && !["login", "session"].includes(path)) dispatchEvent(new Event("loggedout"));
  throw Object.assign(new Error(answer.return), { hint: answer.hint, status: response.status });
}

const command = async (body) => (await request("", { body })).return[0];
const job = (target, fun, kwarg) => ({ tgt: target, tgt_type: Array.isArray(target) ? "list" : "compound", fun, kwarg });

export const runner = (fun, kwarg) => command({ client: "runner", fun, kwarg });

export async function wheel(fun, kwarg) {
  const { data } = await command({ client: "wheel", fun, kwarg });
  if (!data.success) throw new Error(data.return);
  return data.return;
}

// Each minion's {ret, retcode}, or false if it did not return.
export async function call(target, fun, kwarg, more) {
  const answers = await command({ client: "local", ...job(target, fun, kwarg), full_return: true, ...more });
  if (!Object.keys(answers).length) throw new Error("No minion matches the target");
  return answers;
}

// The same, for a job that only looks. It is left out of the history.
export const lookUp = (target, fun, kwarg, arg) => call(target, fun, kwarg, { arg, metadata: { console: "lookup" } });

export async function lookUpOne(minion, fun, kwarg) {
  const answer = (await lookUp([minion], fun, kwarg))[minion];
  if (!answer) throw new Error(`${minion} is not connected`);
  if (answer.retcode) throw new Error(asText(answer.ret));
  return answer.ret;
}

export async function start(target, fun, arg, kwarg) {
  const { jid } = await command({ client: "local_async", ...job(target, fun, kwarg), arg });
  if (!jid) throw new Error("No minion matches the target");
  return jid;
}

// Server-sent events, until `signal` aborts. A browser gives a stream up for good at the first error status, such as
// the API's while its master restarts, so this reconnects by itself, with `query` as it is by then.
export function listen(path, query, signal, take, tell) {
  let [source, timer, delay] = [null, null, FIRST_RETRY];
  const connect = () => {
    source = new EventSource(url(path, query));
    source.onmessage = (message) => {
      delay = FIRST_RETRY;
      tell(true);
      take(parse(message.data));
    };
    source.onerror = () => {
      source.close();
      tell(false);
      request("session").catch((error) => error.status === 401 && dispatchEvent(new Event("loggedout")));
      timer = setTimeout(connect, delay);
      delay = Math.min(delay * 2, SLOWEST_RETRY);
    };
  };
  signal.addEventListener("abort", () => {
    source?.close();
    clearTimeout(timer);
  });
  if (!signal.aborted) connect();
}
