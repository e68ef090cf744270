"""The event stream shows each login only what it may see, and only while it lasts."""

import json

import pytest

from tests.support.master import until


def events_in(lines):
    return (json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: "))


def seen_until(api, token, after, last_tag):
    headers = {"Last-Event-ID": str(after)}
    with api.client().stream("GET", "/events", params={"token": token}, headers=headers) as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        for event in events_in(reply.iter_lines()):
            yield event
            if event["tag"] == last_tag:
                return
    pytest.fail("The stream ended early")


def ping(client, tgt="web1"):
    command = {"client": "local", "tgt": tgt, "fun": "test.ping", "full_return": True}
    return client.post("/", json=command).json()["return"][0][tgt]["jid"]


def test_each_login_sees_what_its_permissions_cover(api, admin):
    fleet = api.master.fleet
    after = fleet.request("events.cursor")
    admins = ping(admin, "db1")
    others = ["app/deploy", "salt/key", "salt/beacon/db1/load/", "salt/beacon/web1/load/", "salt/minion/db1/start"]
    for tag in others:
        fleet.request("events.publish", tag=tag, data={"user": "webber"})
    own = ping(api.as_user("webber"))

    def tags(user):
        return {event["tag"] for event in seen_until(api, api.token(user), after, f"salt/job/{own}/ret/web1")}

    own_job = {f"salt/job/{own}/new", f"salt/job/{own}/ret/web1"}
    both_jobs = own_job | {f"salt/job/{admins}/new", f"salt/job/{admins}/ret/db1"}
    assert tags("webber") == own_job | {"salt/beacon/web1/load/"}
    assert both_jobs <= tags("auditor") and tags("auditor").isdisjoint(others)
    assert tags("admin") >= both_jobs | set(others)


def test_a_stream_ends_with_its_token(api):
    guest = api.as_user("guest-leaving")
    with guest.stream("GET", "/events") as reply:
        events = events_in(reply.iter_lines())
        jid = ping(guest)
        assert [next(events)["data"]["jid"] for _ in range(2)] == [jid, jid]
        second = api.as_user("guest-leaving")
        guest.post("/logout")
        ping(second)
        assert list(events) == []


def test_a_reader_who_leaves_is_forgotten(api, admin):
    with api.as_user("guest").stream("GET", "/events"):
        until(lambda: admin.get("/stats").json()["CherryPy Applications"]["Event Streams"])
    until(lambda: not admin.get("/stats").json()["CherryPy Applications"]["Event Streams"])


def test_a_webhook_becomes_an_event_without_its_token(api):
    after, token = api.master.fleet.request("events.cursor"), api.token("builder")
    builder = api.client(token)
    assert builder.post("/hook/deploy", json={}).status_code == 403
    assert builder.post("/hook/ci/a%09b", json={}).status_code == 400
    credentials = {"Authorization": "/b64/starts-with-a-slash", "Proxy-Authorization": "Basic YW5uOnMzY3JldA=="}
    builder.post("/hook/ci/done", json={"build": 7}, headers={"X-Signature": "abc"} | credentials).raise_for_status()
    *_, event = seen_until(api, api.token("admin"), after, "salt/netapi/hook/ci/done")
    data = event["data"]
    assert (data["post"], json.loads(data["body"]), data["headers"]["X-Signature"]) == (
        {"build": 7},
        {"build": 7},
        "abc",
    )
    for secret in (token, *credentials.values()):
        assert secret not in str(event) and not api.master.files_holding(secret)
