import json
import threading

import pytest

from natron.errors import RefusedError
from tests.support.fleet import RunningFleet
from tests.support.master import PATIENCE, until
from tests.support.web import running_web


def lines(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def test_a_hanging_returner_delays_no_job_and_a_killed_minion_loses_no_return(tmp_path):
    released, taken = threading.Event(), []

    def hang(request):
        if released.is_set():
            taken.append(json.loads(request.body))
            return 200, {}, b""
        released.wait(PATIENCE)
        return 503, {}, b""

    with running_web(tmp_path) as web, RunningFleet(tmp_path, peer={".*": ["test.ping"]}) as fleet:
        web.routes["/hook"] = hang
        file = tmp_path / "returns"
        webhook = {"url": f"{web.url}/hook", "ca_bundle": web.ca_bundle}
        minion = fleet.add("web1", webhook=webhook, rawfile_json={"filename": str(file)})
        for word in ("a", "b", "c"):
            assert fleet.fleet.returns("web1", "test.echo", [word], returner="webhook,rawfile_json")["web1"].value
        jid = fleet.fleet.start("web1", "test.sleep", [600], returner="webhook").jid
        until(lambda: fleet.call("web1", "saltutil.kill_job", jid))
        fleet.stored(jid, "web1")
        until(lambda: web.requests and len(lines(file)) == 3)
        assert fleet.call("web1", "returner.backlog")["webhook"]["waiting"] == 4

        minion.remove()
        released.set()
        minion.start()
        until(lambda: len(taken) == 4)
        returns = [each["return"].partition(", at the request of ")[0] for each in taken]
        assert returns == ["a", "b", "c", "test.sleep was killed by signal 9"]

        called = minion.call("test.echo", "d", "--return", "nowhere")
        assert called.returncode and "nowhere.returner" in called.stderr

        [peer] = fleet.online("web2")
        job = {"tgt": "*", "fun": "test.ping", "metadata": {"ret_kwargs": {"filename": str(file)}}}
        with pytest.raises(RefusedError, match="may not set a returner's options"):
            peer.request("peer.publish", job=job, wait=0)


def test_events_reach_a_returner_that_was_down_across_a_master_crash(tmp_path):
    blocked = tmp_path / "blocked"
    blocked.write_text("a file where the folder should be")
    (tmp_path / "returners").mkdir()
    (tmp_path / "returners/mine.py").write_text(
        "import json\ndef event_return(events):\n"
        f"    open({str(tmp_path / 'mine')!r}, 'a').writelines(json.dumps(each) + '\\n' for each in events)\n"
    )
    settings = {
        "event_return": ["rawfile_json", "mine"],
        "returner_dirs": [str(tmp_path / "returners")],
        "rawfile_json.filename": str(blocked / "events"),
        "event_return_whitelist": ["app/*"],
        "event_return_blacklist": ["app/noise"],
    }
    with RunningFleet(tmp_path, **settings) as master:
        tags = [f"app/{number}" for number in range(300)]
        for tag in ("other", "app/noise", *tags):
            master.fleet.request("events.publish", tag=tag, data={})
        until(
            lambda: (
                len(lines(tmp_path / "mine")) == len(tags) and any(master.fleet.request("returners.faults").values())
            )
        )
        assert (
            "blocked" in json.loads(master.cli("run", "returner.backlog", "--out=json").stdout)["rawfile_json"]["fault"]
        )
        master.stop(kill=True)
        blocked.unlink()
        master.start()
        until(lambda: len(lines(blocked / "events")) >= len(tags))
        assert [event["tag"] for event in lines(blocked / "events")] == tags
        assert [event["tag"] for event in lines(tmp_path / "mine")][: len(tags)] == tags
