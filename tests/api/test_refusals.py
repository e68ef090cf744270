"""Every route and client, tried with no token, an expired one and one that lacks the permission."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.api.app import create_app
from natron.api.lowstate import CLIENTS, Lowstate
from natron.api.service import Service
from natron.api.settings import read_settings
from natron.config.load import load_config
from natron.errors import RefusedError
from natron.wire.fleet import Fleet
from tests.support.api import SECRET
from tests.support.master import until

PUBLIC, ANY_LOGIN, NEEDS_A_GRANT, TAKES_A_PASSWORD = "public", "any login", "needs a grant", "takes a password"
PING = {"client": "local", "tgt": "*", "fun": "test.ping"}
ROUTES = {
    "GET /": (PUBLIC, None),
    "GET /login": (PUBLIC, None),
    "GET /health": (PUBLIC, None),
    "GET /openapi.json": (PUBLIC, None),
    "GET /console/": (PUBLIC, None),
    "POST /login": (TAKES_A_PASSWORD, {}),
    "POST /token": (TAKES_A_PASSWORD, {}),
    "GET /session": (ANY_LOGIN, None),
    "POST /logout": (ANY_LOGIN, None),
    "GET /events": (ANY_LOGIN, None),  # What each login then sees is in test_events.py.
    "POST /": (NEEDS_A_GRANT, PING),
    "POST /run": (NEEDS_A_GRANT, PING),
    "GET /minions": (NEEDS_A_GRANT, None),
    "GET /minions/{mid}": (NEEDS_A_GRANT, None),
    "POST /minions": (NEEDS_A_GRANT, PING),
    "GET /jobs": (NEEDS_A_GRANT, None),
    "GET /jobs/{jid}": (NEEDS_A_GRANT, None),
    "GET /keys": (NEEDS_A_GRANT, None),
    "GET /keys/{mid}": (NEEDS_A_GRANT, None),
    "POST /keys": (NEEDS_A_GRANT, {"mid": "seeded", "force": True}),
    "POST /hook": (NEEDS_A_GRANT, {}),
    "POST /hook/{path:path}": (NEEDS_A_GRANT, {}),
    "GET /stats": (NEEDS_A_GRANT, None),
    "GET /metrics": (NEEDS_A_GRANT, None),
    "GET /ui/fleet": (NEEDS_A_GRANT, None),
    "POST /ui/reach": (NEEDS_A_GRANT, {"target": "*"}),
    "GET /ui/minions/{mid}/runs": (NEEDS_A_GRANT, None),
    "GET /ui/bus?tag=*": (ANY_LOGIN, None),
    "POST /ui/jobs/{jid}/stop": (NEEDS_A_GRANT, {}),
    "GET /ui/jobs": (NEEDS_A_GRANT, None),
    "POST /ui/jobs": (NEEDS_A_GRANT, {"target": "*", "line": "test.ping"}),
    "POST /ui/plan": (NEEDS_A_GRANT, {"target": "*"}),
    "GET /ui/jobs/{jid}": (NEEDS_A_GRANT, None),
    "GET /ui/jobs/{jid}/news": (NEEDS_A_GRANT, None),
    "GET /ui/jobs/{jid}/minions/{mid}": (NEEDS_A_GRANT, None),
    "GET /ui/jobs/{jid}/minions/{mid}/graph": (NEEDS_A_GRANT, None),
}
COMMANDS = {
    **{client: PING | {"client": client} for client in ("local", "local_async", "local_batch", "local_subset")},
    "runner": {"client": "runner", "fun": "test.arg"},
    "runner_async": {"client": "runner_async", "fun": "test.arg"},
    **{client: {"client": client, "fun": "key.list_all"} for client in ("wheel", "wheel_async")},
}


@pytest.fixture(scope="module")
def tokens(api):
    expired = api.token("admin", token_expire=1)
    until(lambda: api.client(expired).get("/session").status_code == 401)
    revoked = api.token("admin")
    api.client(revoked).post("/logout").raise_for_status()
    return {"none": None, "made up": "0" * 64, "expired": expired, "revoked": revoked}


@pytest.fixture(scope="module")
def nobody(api):
    return api.token("nobody")


@pytest.fixture(scope="module")
def ask(api):
    places = {
        "{mid}": "web1",
        "{jid}": api.master.run("web1", "state.single", "test.nop", "x").jid,
        "{path:path}": "a/b",
    }

    def ask(route, token, body):
        method, path = route.split()
        for placeholder, value in places.items():
            path = path.replace(placeholder, value)
        with api.client(token).stream(method, path, json=body | {"token": token} if path == "/run" else body) as reply:
            return reply.status_code

    return ask


def served(routes, prefix=""):
    for route in routes:
        if inner := getattr(route, "original_router", None):
            yield from served(inner.routes, prefix + route.include_context.prefix)
        elif hasattr(route, "methods"):
            yield from (f"{method} {prefix}{route.path}" for method in route.methods - {"HEAD"})
        else:
            yield f"GET {prefix}{route.path}/"


def test_every_route_and_client_is_listed_here(api):
    opts = load_config("master", str(api.master.root / "conf"))
    assert set(served(create_app(Service(opts, read_settings(opts))).routes)) == {each.split("?")[0] for each in ROUTES}
    assert set(CLIENTS) == set(COMMANDS)


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_refuses_whom_it_should(api, ask, tokens, audit, route):
    kind, body = ROUTES[route]
    if kind == PUBLIC:
        assert ask(route, None, body) == 200
        return
    assert {why: ask(route, token, body) for why, token in tokens.items()} == dict.fromkeys(tokens, 401)
    assert [record["action"] for record in audit()].count("refused") == len(tokens)
    weak = {NEEDS_A_GRANT: 403, ANY_LOGIN: 200, TAKES_A_PASSWORD: 401}[kind]
    assert ask(route, api.token("nobody"), body) == weak
    if kind == NEEDS_A_GRANT:
        assert [record["user"] for record in audit() if record["action"] == "refused"][-1] == "nobody"
        assert ask(route, api.token("admin"), body) in (200, 202)
        api.master.fleet.wheel("key.delete", "seeded")


@pytest.mark.parametrize("route", ["POST /", "POST /run"])
@pytest.mark.parametrize("client", COMMANDS)
def test_a_client_refuses_whom_it_should(api, ask, tokens, audit, route, client):
    body = COMMANDS[client]
    assert {why: ask(route, token, body) for why, token in tokens.items()} == dict.fromkeys(tokens, 401)
    assert ask(route, api.token("nobody"), body) == 403
    assert {record["action"] for record in audit() if record["user"] != "admin"} == {"refused", "login"}
    assert ask(route, api.token("admin"), body) == 200


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ({"tgt": "web1"}, 200),
        ({"tgt": "id:web1", "tgt_type": "grain"}, 200),
        ({"tgt": "*"}, 403),
        ({"tgt": "web1,db1", "tgt_type": "list"}, 403),
        ({"tgt": "not web*", "tgt_type": "compound"}, 403),
        ({"tgt": "web1", "fun": ["test.ping", "grains.items"]}, 403),
        ({"tgt": "db1", "fun": "cmd.run", "arg": ["echo hello"]}, 200),
        ({"tgt": "db1", "fun": "cmd.run", "arg": ["true"]}, 403),
        ({"tgt": "db1", "fun": "cmd.run", "arg": ["cmd=true"]}, 403),
        ({"tgt": "db1", "fun": "cmd.run", "kwarg": {"cmd": "true"}}, 403),
    ],
)
def test_targets_are_authorised_as_resolved_and_arguments_as_run(api, command, status):
    assert api.as_user("webber").post("/", json=PING | command).status_code == status


@pytest.mark.parametrize(
    ("kind", "true", "false"),
    [
        ("glob", "db1", "db9"),
        ("glob", "*1", "[w]*1"),
        ("pcre", ".*1", "w.*1"),
        ("list", "web1,db1", "web1,db9"),
        ("compound", "web1 or G@id:d*", "web1 or G@id:z*"),
        ("compound", "not G@id:db1", "not G@id:web2 and not db*"),
    ],
)
def test_no_answer_tells_of_a_minion_out_of_reach(api, kind, true, false):
    webber = api.as_user("webber")
    one, other = (webber.post("/", json=PING | {"tgt": tgt, "tgt_type": kind}) for tgt in (true, false))
    assert (one.status_code, one.text) == (other.status_code, other.text) and "db1" not in one.text


@pytest.mark.parametrize("tgt", ["I@key:f*", "J@key:^f", "not I@key:f*"])
def test_a_pillar_is_matched_by_pattern_only_for_those_who_may_read_it(api, admin, tgt):
    command = PING | {"tgt": tgt, "tgt_type": "compound"}
    assert api.as_user("guest").post("/", json=command).status_code == 403
    assert admin.post("/", json=command).status_code == 200


def test_a_job_is_shown_to_its_owner_and_to_those_who_may_look_jobs_up(api):
    webber = api.as_user("webber")
    jid = webber.post("/minions", json={"tgt": "web1", "fun": "test.ping"}).json()["return"][0]["jid"]
    statuses = {user: api.as_user(user).get(f"/jobs/{jid}").status_code for user in ("webber", "auditor", "guest")}
    assert statuses == {"webber": 200, "auditor": 200, "guest": 403}


def test_namesakes_in_other_login_systems_see_nothing_of_one_another(api):
    fleet, acl = api.master.fleet, ["test.ping", {"@runner": ["salt.execute"]}, "@wheel"]
    users = [
        Fleet(api.master.link, {"user": "admin", "eauth": eauth, "acl": acl}) for eauth in ("sharedsecret", "ldap", "")
    ]
    after = fleet.request("events.cursor")
    runner = {"client": "runner", "fun": "salt.execute", "arg": ["web1", "test.ping"]}
    api.as_user("admin").post("/", json=[PING, runner, {"client": "wheel", "fun": "key.list_all"}]).raise_for_status()
    seen = [
        list(each.events(["salt/job/*", "salt/run/*", "salt/wheel/*"], after=after, follow=False)) for each in users
    ]
    begun = [event for event in seen[0] if event.tag.endswith("/new")]
    assert [event.tag.split("/")[1] for event in begun] == ["job", "run", "job", "wheel"]
    assert seen[1:] == [[], []]
    for event in begun[:3]:
        assert users[0].request("jobs.get", jid=event.data["jid"])["user"] == "admin"
        for namesake in users[1:]:
            with pytest.raises(RefusedError):
                namesake.request("jobs.get", jid=event.data["jid"])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "{url}"}, 200),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Referer": "https://other.example/page"}, 403),
    ],
)
def test_a_cookie_counts_only_for_our_own_pages(api, headers, status):
    headers = {name: value.format(url=api.url) for name, value in headers.items()}
    browser, token = api.client(), api.token("admin")
    for request in (("POST", "/"), ("GET", "/keys")):
        reply = browser.request(*request, data=PING, headers=headers | {"Cookie": f"session_id={token}"})
        assert reply.status_code == status
        assert "access-control-allow-origin" not in reply.headers
    assert api.client(token).post("/", data=PING, headers=headers).status_code == 200


def test_the_cookie_is_private_and_another_site_cannot_set_it(api):
    login = {"eauth": "sharedsecret", "username": "admin", "password": SECRET}
    cookie = api.client().post("/login", data=login).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    assert (
        "set-cookie" not in api.client().post("/login", data=login, headers={"Origin": "https://other.example"}).headers
    )


def nested_aliases(levels):
    return "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, levels))


JSON, YAML, FORM = "application/json", "application/x-yaml", "application/x-www-form-urlencoded"
BAD_BODIES = {
    "too large": (JSON, b" " * (1 << 20) + b"[]", 413, "max_request_body_size"),
    "empty": (JSON, b"", 400, "cannot be read"),
    "cut short": (JSON, b'{"client": ', 400, "cannot be read"),
    "not UTF-8": (JSON, b'"\xff"', 400, "UTF-8"),
    "very deep": (JSON, b"[" * 100_000, 400, "nested"),
    "deep": (JSON, b"[" * 200 + b"]" * 200, 400, "nested"),
    "deep YAML": (YAML, b"[" * 100_000, 400, ""),
    "aliases": (YAML, nested_aliases(12).encode(), (400, 413), ""),
    "Python tag": (YAML, b"!!python/name:os.getcwd ''", 400, "cannot be read"),
    "bad form": (FORM, b"client=%ff", 400, "cannot be read"),
    "other type": ("application/xml", b"<a/>", 415, "application/json"),
    "a number": (JSON, b"7", 400, ""),
}


@pytest.mark.parametrize("path", ["/", "/run", "/login", "/minions", "/keys"])
@pytest.mark.parametrize("name", BAD_BODIES)
def test_a_bad_body_gets_a_reason(admin, path, name):
    kind, body, status, reason = BAD_BODIES[name]
    reply = admin.post(path, content=body, headers={"Content-Type": kind})
    assert reply.status_code in (status if isinstance(status, tuple) else [status])
    assert reason in reply.json()["return"] != ""


def test_a_body_of_undeclared_size_is_held_to_the_limit(admin):
    assert admin.post("/", content=(b" " * 65536 for _ in range(17))).status_code == 413


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"client": "ssh"}, "must be one of"),
        ({"client": ["local"]}, "must be one of"),
        ({"fun": None}, "fun"),
        ({"fun": 7}, "fun"),
        ({"fun": []}, "fun"),
        ({"tgt": None}, "needs a tgt"),
        ({"tgt": {"a": 1}}, ""),
        ({"tgt": "(", "tgt_type": "pcre"}, "("),
        ({"tgt_type": "psychic"}, "psychic"),
        ({"timeout": -1}, "timeout"),
        ({"kwarg": [1]}, "kwarg"),
        ({"client": "local_batch", "batch": "many"}, "batch size"),
        ({"fun": ["test.ping", "test.echo"], "arg": ["x"]}, "one list for each"),
        ({"client": "runner", "fun": "no.such"}, "no.such"),
        ({"client": "wheel", "fun": "no.such"}, "no.such"),
    ],
)
def test_a_bad_command_gets_a_reason(admin, change, reason):
    reply = admin.post("/", json=PING | change)
    assert (reply.status_code, reason in reply.json()["return"]) == (400, True), reply.text


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=5,
)


@given(
    st.sampled_from(sorted(COMMANDS)), st.dictionaries(st.sampled_from(Lowstate.__struct_fields__), VALUES, max_size=2)
)
def test_no_value_in_a_command_is_a_server_error(ask, nobody, client, change):
    assert ask("POST /", nobody, COMMANDS[client] | change) in (400, 403)


def test_nothing_runs_if_a_later_command_is_malformed(admin, audit):
    assert admin.post("/", json=[PING, {"client": "local"}]).status_code == 400
    assert [record for record in audit() if record["action"] == "job"] == []
