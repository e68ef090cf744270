import hmac
import json
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.returners.deliver import deliver
from natron.builtin.returners.offering import as_json
from natron.builtin.returners.outbox import Parcel, Queue
from natron.builtin.returners.sending import flush
from natron.errors import CommandError
from natron.node.node import Node, Outcome
from natron.sdk.context import Job
from tests.support.postgres import running_postgres
from tests.support.web import running_web

PICKY = """
import os
def returner(ret):
    if ret["return"] == "poison" and not os.path.exists("@WORK@/cured") or os.path.exists("@WORK@/down"):
        raise ValueError("cannot take it")
    with open("@WORK@/taken", "a") as file:
        file.write(ret["return"] + " ")
"""


def hand_over(sandbox, returner, value="hello", *, wait=True, secrets=(), **metadata):
    job = Job("test.echo", ["hello"], jid="1", returner=returner, metadata=metadata)
    deliver(Node(sandbox.context().opts), job, Outcome(value, secrets=secrets), wait=wait)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def web(tmp_path):
    with running_web(tmp_path) as server:
        yield server


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        yield server


def test_a_file_gets_salts_return_with_secrets_masked(sandbox):
    sandbox.configure(**{"rawfile_json.filename": str(path := sandbox.work / "logs/returns")})
    hand_over(sandbox, "rawfile_json", {"said": "hello", "raw": b"\xff"}, secrets=("hello",), schedule="hourly")
    [line] = lines(path)
    assert line.pop("_stamp") and path.stat().st_mode & 0o777 == 0o600
    assert line == {
        "id": "sandbox",
        "jid": "1",
        "fun": "test.echo",
        "fun_args": ["**********"],
        "schedule": "hourly",
        "return": {"said": "**********", "raw": "\\xff"},
        "retcode": 0,
        "success": True,
    }


def test_a_job_may_choose_other_settings_and_a_failing_one_blocks_no_other(sandbox):
    usual, other, own = (sandbox.work / name for name in ("usual", "other", "own"))
    sandbox.configure(rawfile_json={"filename": str(usual)}, alt={"rawfile_json": {"filename": str(other)}})
    with pytest.raises(CommandError, match=r"no settings typo\.rawfile_json"):
        hand_over(sandbox, "rawfile_json", ret_config="typo")
    hand_over(sandbox, "rawfile_json", "a")
    hand_over(sandbox, "rawfile_json", "b", ret_config="alt")
    hand_over(sandbox, "rawfile_json", "c", ret_kwargs={"filename": str(own)})
    assert [lines(path)[0]["return"] for path in (usual, other, own)] == ["a", "b", "c"]
    assert "ret_kwargs" not in lines(own)[0]


@pytest.mark.parametrize(("name", "message"), [("rawfile", "not available"), ("../x", "not the name of a returner")])
def test_an_unknown_returner_is_named_and_the_others_are_served(sandbox, name, message):
    sandbox.configure(rawfile_json={"filename": str(sandbox.work / "out")})
    with pytest.raises(CommandError, match=message):
        hand_over(sandbox, f"{name}, rawfile_json")
    assert len(lines(sandbox.work / "out")) == 1 and sandbox.call("returner.backlog") == {}


@given(
    st.recursive(
        st.none() | st.floats() | st.integers() | st.binary() | st.text(st.characters()),
        lambda inner: st.lists(inner) | st.dictionaries(st.integers() | st.binary() | st.text(), inner),
        max_leaves=8,
    )
)
def test_any_return_becomes_one_line_of_strict_json(value):
    text = as_json(value)
    json.loads(text, parse_constant=pytest.fail)
    assert text.isascii() and "\n" not in text


def test_syslog_gets_its_priority_and_tag_and_what_it_missed(sandbox, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "log")
    sandbox.configure(syslog={"socket": path, "level": "LOG_ERR", "facility": "LOG_DAEMON", "tag": "fleet"})
    with pytest.raises(CommandError, match="Cannot write to syslog"):
        hand_over(sandbox, "syslog", "first")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as daemon:
        daemon.bind(path)
        hand_over(sandbox, "syslog", "two\nlines")
        messages = [daemon.recv(4096).decode() for _ in range(2)]
        with pytest.raises(CommandError, match="too long"):
            hand_over(sandbox, "syslog", "x" * (8 << 20))
    assert all(message.startswith("<27>") for message in messages)
    assert [json.loads(message.partition(" fleet: ")[2])["return"] for message in messages] == ["first", "two\nlines"]


def test_a_webhook_is_signed_and_tried_again_and_its_url_is_never_shown(sandbox, web):
    statuses = [503, 200, 422]
    web.routes["/hook/t0ken"] = lambda request: (statuses.pop(0), {}, b"")
    sandbox.configure(webhook={"url": f"{web.url}/hook/t0ken", "ca_bundle": web.ca_bundle, "secret": "k", "token": "t"})
    with pytest.raises(CommandError, match="answered 503") as down:
        hand_over(sandbox, "webhook", "first")
    with pytest.raises(CommandError, match="answered 422"):
        hand_over(sandbox, "webhook", "second")
    assert "t0ken" not in str(down.value)
    assert [json.loads(request.body)["return"] for request in web.requests] == ["first", "first", "second"]
    first, again, _ = web.requests
    assert first.headers["x-natron-signature"] == f"sha256={hmac.digest(b'k', first.body, 'sha256').hex()}"
    assert first.headers["idempotency-key"] == again.headers["idempotency-key"]
    assert first.headers["authorization"] == "Bearer t"
    backlog = sandbox.call("returner.backlog")["webhook"]
    assert (backlog["waiting"], backlog["rejected"]) == (0, 1)


def test_a_webhook_that_fails_part_of_the_way_gets_no_event_twice(sandbox, web):
    statuses = [200, 503, 200, 200]
    web.routes["/hook"] = lambda request: (statuses.pop(0), {}, b"")
    sandbox.configure(webhook={"url": f"{web.url}/hook", "ca_bundle": web.ca_bundle})
    ctx = sandbox.context()
    Queue.to(ctx.opts.paths, "webhook").put(Parcel("events", [{"tag": tag, "data": {}} for tag in "abc"]))
    assert flush(ctx, "webhook").fault and not flush(ctx, "webhook").fault
    assert [json.loads(request.body)["tag"] for request in web.requests] == ["a", "b", "b", "c"]


def test_a_webhook_with_an_untrusted_certificate_gets_nothing(sandbox, web):
    sandbox.configure(webhook={"url": web.url})
    with pytest.raises(CommandError, match="CERTIFICATE_VERIFY_FAILED"):
        hand_over(sandbox, "webhook")
    assert not web.requests


def test_a_users_returner_that_is_down_loses_nothing_and_one_bad_record_blocks_no_other(sandbox):
    sandbox.write("states/_returners/picky.py", PICKY)
    sandbox.call("saltutil.sync_returners")
    for value in ("poison", "a", "b"):
        hand_over(sandbox, "picky", value, wait=False)
    (sandbox.work / "down").touch()
    assert "cannot take it" in flush(sandbox.context(), "picky").fault
    assert sandbox.call("returner.backlog")["picky"]["waiting"] == 3
    (sandbox.work / "down").unlink()
    assert flush(sandbox.context(), "picky").fault is None
    assert sorted((sandbox.work / "taken").read_text().split()) == ["a", "b"]
    (sandbox.work / "cured").touch()
    assert sandbox.call("returner.retry") == 1
    flush(sandbox.context(), "picky")
    assert "poison" in (sandbox.work / "taken").read_text() and sandbox.call("returner.backlog") == {}


def test_a_backlog_is_bounded_and_can_be_discarded(sandbox, caplog):
    sandbox.configure(returner_backlog_bytes=2 * 4096)
    for _ in range(5):
        hand_over(sandbox, "webhook", wait=False)
    assert "webhook.url is missing" in flush(sandbox.context(), "webhook").fault
    assert "Dropped the 3 oldest" in caplog.text
    assert sandbox.call("returner.discard", "webhook") == 2


def test_a_torn_parcel_is_passed_over_and_a_later_format_is_kept(sandbox):
    sandbox.configure(rawfile_json={"filename": str(sandbox.work / "out")})
    for value in ("torn", "whole", "later"):
        hand_over(sandbox, "rawfile_json", value, wait=False)
    torn, _, later = Queue.to(sandbox.context().opts.paths, "rawfile_json").files()
    for path, content in ((torn, b"\x01\x83"), (later, b"\x02")):
        with open(path, "wb") as file:
            file.write(content)
    assert "later Natron" in flush(sandbox.context(), "rawfile_json").fault
    assert sandbox.call("returner.backlog")["rawfile_json"]["waiting"] == 2


def use_postgres(sandbox, postgres, name):
    database = postgres.new_database()
    login = {"host": postgres.host, "port": postgres.port, "user": postgres.user, "pass": postgres.password}
    sandbox.configure(**{f"returner.{name}.{key}": value for key, value in {**login, "db": database}.items()})
    return lambda sql: postgres.query(sql, database=database)


@pytest.mark.system
@pytest.mark.parametrize("name", ["pgjsonb", "postgres"])
def test_postgresql_gets_returns_and_events_in_tables_made_for_them(sandbox, postgres, name):
    query = use_postgres(sandbox, postgres, name)
    hand_over(sandbox, name, {"text": "'); DROP TABLE x; --\0"})
    ctx = sandbox.context()
    Queue.to(ctx.opts.paths, name).put(Parcel("events", [{"tag": "a/b", "data": {"_stamp": "2030-01-02T03:04:05"}}]))
    assert flush(ctx, name) == (None, [])
    assert query("SELECT fun, id, success, return::jsonb->>'text' FROM salt_returns") == [
        ("test.echo", "sandbox", "true", "'); DROP TABLE x; --\\x00")
    ]
    assert query("SELECT tag, master_id, alter_time = '2030-01-02T03:04:05Z' FROM salt_events") == [
        ("a/b", "sandbox", True)
    ]


@pytest.mark.system
def test_postgresql_with_an_existing_table_refuses_one_row_and_catches_up_after_an_outage(sandbox, postgres):
    query = use_postgres(sandbox, postgres, "pgjsonb")
    query(
        "CREATE TABLE salt_returns (fun varchar(50), jid varchar(255), return jsonb CHECK (return <> '\"bad\"'), "
        "id varchar(255), success varchar(10), full_ret jsonb, alter_time timestamptz)"
    )
    postgres.stop()
    for value in ("a", "bad", "b"):
        with pytest.raises(CommandError, match="Cannot write to PostgreSQL") as raised:
            hand_over(sandbox, "pgjsonb", value)
        assert postgres.password not in str(raised.value)
    postgres.start()
    fault, [rejection] = flush(sandbox.context(), "pgjsonb")
    assert fault is None and "check constraint" in rejection
    assert query("SELECT return FROM salt_returns ORDER BY alter_time") == [("a",), ("b",)]
