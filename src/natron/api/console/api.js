// Talks to the API. The login is a cookie that scripts cannot read.

export const url = (path, query = {}) => `../${path}?${new URLSearchParams(query)}`;

export async function request(path, { query, body } = {}) {
  const headers = { Accept: "application/json", "Content-Type": "application/json" };
  const options = body === undefined ? { headers } : { headers, method: "POST", body: JSON.stringify(body) };
  const response = await fetch(url(path, query), options).catch(() => {
    throw new Error("The API does not answer");
  });
  const answer = await response.json().catch(() => ({ return: `The API answered with status ${response.status}` }));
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

// Each minion's {ret, retcode}, or false if it did not return. Such jobs are left out of the history.
export function lookUp(target, fun, kwarg) {
  return command({ client: "local", ...job(target, fun, kwarg), full_return: true, metadata: { console: "lookup" } });
}

export async function lookUpOne(minion, fun, kwarg) {
  const answer = (await lookUp([minion], fun, kwarg))[minion];
  if (!answer) throw new Error(`${minion} is not connected`);
  if (answer.retcode) throw new Error(typeof answer.ret === "string" ? answer.ret : JSON.stringify(answer.ret));
  return answer.ret;
}

export async function start(target, fun, arg, kwarg) {
  const { jid } = await command({ client: "local_async", ...job(target, fun, kwarg), arg });
  if (!jid) throw new Error("No minion matches the target");
  return jid;
}

// Server-sent events, until `signal` says that the page has been left.
export function listen(path, query, signal, take) {
  const source = new EventSource(url(path, query));
  source.onmessage = (message) => take(JSON.parse(message.data), source);
  signal.addEventListener("abort", () => source.close());
  return source;
}
