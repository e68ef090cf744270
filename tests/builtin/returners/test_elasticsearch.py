import pytest

from natron.builtin.returners.outbox import Parcel, Queue
from natron.builtin.returners.sending import flush
from natron.errors import CommandError
from tests.support.fleet import RunningFleet
from tests.support.master import until
from tests.support.opensearch import unstarted_opensearch

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def unstarted():
    with unstarted_opensearch() as server:
        yield server


@pytest.fixture
def server(unstarted):
    if not unstarted.process:
        unstarted.launch()
    unstarted.wait_until_up()
    return unstarted


def ret(fun, value, number=1):
    stamp = f"2030-01-02T03:04:05.{number:06d}"
    return {"id": "web1", "jid": str(number), "fun": fun, "return": value, "success": True, "_stamp": stamp}


def send(sandbox, *records):
    ctx = sandbox.context()
    Queue.to(ctx.opts.paths, "elasticsearch").put(Parcel("returns", list(records)))
    return flush(ctx, "elasticsearch")


def test_returns_and_events_from_before_the_server_was_up_arrive(unstarted, request, tmp_path):
    settings = {"elasticsearch": {"hosts": [f"127.0.0.1:{unstarted.port}"]}}
    with RunningFleet(tmp_path, event_return="elasticsearch", event_return_whitelist=["app/*"], **settings) as fleet:
        fleet.add("web1", **settings, **{"return": "elasticsearch"})
        fleet.call("web1", "test.echo", "early")
        fleet.call("web1", "event.send", "app/deployed", {"version": 7})
        server = request.getfixturevalue("server")
        fleet.call("web1", "returner.retry")
        fleet.cli("run", "returner.retry")
        [document] = until(lambda: server.documents("salt-test_echo"))
        assert (document["minion"], document["data"], document["success"]) == ("web1", {"return": "early"}, True)
        [event] = until(lambda: server.documents("salt-master-event-cache"))
        assert (event["tag"], event["data"]["data"]) == ("app/deployed", {"version": 7})


def test_sending_twice_stores_once_and_data_of_another_shape_is_kept_as_text(server, sandbox):
    sandbox.configure(**{"elasticsearch.hosts": server.url})
    records = [ret("shape.shift", {"a": {"b": 1}}, 1), ret("shape.shift", {"a": "text"}, 2)]
    assert [send(sandbox, *records), send(sandbox, *records)] == [(None, [])] * 2
    first, second = server.documents("salt-shape_shift")
    assert (first["data"], second["data_json"]) == ({"a": {"b": 1}}, '{"a": "text"}')


def test_an_index_that_has_no_room_for_more_fields_still_takes_returns(server, sandbox):
    sandbox.configure(elasticsearch={"hosts": [server.url]})
    send(sandbox, ret("wide.one", {"a": 1}, 1))
    server.ask("PUT", "salt-wide_one/_settings", {"index.mapping.total_fields.limit": 14}).raise_for_status()
    assert send(sandbox, ret("wide.one", {"b": 2}, 2)) == (None, [])
    assert server.documents("salt-wide_one")[1]["data_json"] == '{"b": 2}'


def test_salts_options_shape_the_index_and_the_document(server, sandbox):
    flags = dict.fromkeys(("index_date", "states_count", "states_order_output", "states_single_index"), True)
    sandbox.set_pillar(
        {"elasticsearch": {"host": server.url, "functions_blacklist": ["test.version"], "number_of_shards": 2, **flags}}
    )
    states = {"cmd_|-b_|-b_|-run": {"result": False, "__run_num__": 1}, "pkg_|-a_|-a_|-installed": {"result": True}}
    assert send(sandbox, ret("state.sls", states), ret("test.version", "1")) == (None, [])
    [document] = server.documents(index := "salt-state_apply-2030.01.02")
    assert document["counts"] == {"succeeded": 1, "failed": 1}
    assert [each["_func"] for each in document["data"].values()] == ["pkg.installed", "cmd.run"]
    assert server.ask("GET", f"{index}/_settings").json()[index]["settings"]["index"]["number_of_shards"] == "2"
    assert server.documents("salt-test_version*") == []


def test_only_a_document_past_the_servers_limit_is_set_aside(server, sandbox):
    sandbox.configure(elasticsearch={"hosts": [server.url]})
    fault, rejections = send(sandbox, *(ret("big.one", "x " * size, size) for size in (70_000, 70_001, 140_000)))
    assert fault is None and "max_content_length" in rejections[0]
    assert [each["jid"] for each in server.documents("salt-big_one")] == ["70000", "70001"]
    assert sandbox.call("returner.backlog")["elasticsearch"]["rejected"] == 1


def test_records_wait_while_an_index_is_closed(server, sandbox):
    sandbox.configure(elasticsearch={"hosts": [server.url]})
    send(sandbox, ret("shut.in", 1, 1))
    server.ask("POST", "salt-shut_in/_close")
    assert "closed" in send(sandbox, ret("shut.in", 2, 2)).fault
    server.ask("POST", "salt-shut_in/_open")
    assert flush(sandbox.context(), "elasticsearch") == (None, [])
    assert len(server.documents("salt-shut_in")) == 2


def test_a_missing_host_is_named(sandbox):
    with pytest.raises(CommandError, match=r"elasticsearch\.hosts is missing"):
        sandbox.context().plugin("returners", "elasticsearch.returner")(ret("test.ping", True))
