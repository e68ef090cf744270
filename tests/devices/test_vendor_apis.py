"""NAPALM's real EOS and NX-OS drivers, against a pretend switch that speaks JSON-RPC."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from natron.devices import timed
from natron.devices.faults import DeviceError


class Switch(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if base64.b64decode(self.headers["Authorization"].split()[1]) != b"operator:right":
            self.server.refusals += 1
            self.send_error(401)
            return
        if isinstance(request, list):
            answers = [self.run(each["params"]["cmd"]) for each in request]
            reply = [{"result": {"msg": each["output"], "body": each}} for each in answers]
        else:
            reply = {"id": request["id"], "result": [self.run(command) for command in request["params"]["cmds"]]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def run(self, command):
        command = command["cmd"] if isinstance(command, dict) else command
        sessions = self.server.sessions
        if command.startswith("show configuration sessions"):
            return {"sessions": {name: {"state": state, "commitBy": 900} for name, state in sessions.items()}}
        if command.startswith("configure session"):
            _, _, name, *action = command.split()
            states = {"": "pending", "abort": "aborted", "commit": "completed", "commit timer": "pendingCommitTimer"}
            sessions[name] = states[" ".join(action[:2])]
        if command.startswith("show session-config"):
            return {"output": "---\n+++\n+ntp server a"}
        if command.startswith("show file"):
            return {"output": f"!Command: Checkpoint\n{self.server.running}"}
        if command.startswith("ntp"):
            self.server.running += f"{command}\n"
        return {
            "version": "4.30.1F",
            "uptime": 1,
            "output": self.server.running if "running" in command else f"ran {command}",
        }

    def log_message(self, *_):
        pass


@pytest.fixture
def switch():
    with ThreadingHTTPServer(("127.0.0.1", 0), Switch) as server:
        server.running, server.refusals, server.sessions = "hostname sw\n", 0, {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def settings(switch, driver, password="right"):
    login = {"host": "127.0.0.1", "username": "operator", "password": password}
    options = {"transport": "http", "port": switch.server_port}
    return {"proxytype": "napalm", "driver": driver, "optional_args": options, **login}


def test_eapi(switch, new_proxy):
    proxy = new_proxy(settings(switch, "eos"))
    assert proxy.call("test.ping") is True
    assert proxy.call("napalm.pyeapi_run_commands", "show clock", encoding="text") == ["ran show clock"]
    assert proxy.call("napalm.rpc", "show version")[0]["version"] == "4.30.1F"
    assert "\n+ntp server a\n" in proxy.call("napalm.pyeapi_config", ["ntp server {{ at }}"], context={"at": "a"})
    assert proxy.call("napalm.pyeapi_call", "run_commands", ["show clock"])[0]["output"] == "ran show clock"
    assert proxy.context().call("napalm.pyeapi_conn").run_commands(["show clock"])[0]["output"] == "ran show clock"


def test_nxapi(switch, new_proxy):
    proxy = new_proxy(settings(switch, "nxos"))
    assert proxy.call("test.ping") is True
    assert proxy.call("napalm.nxos_api_show", "show clock") == ["ran show clock"]
    assert proxy.call("napalm.rpc", "show version")[0]["result"]["body"]["version"] == "4.30.1F"
    assert "+ntp server a" in proxy.call("napalm.nxos_api_config", "ntp server a")
    assert proxy.call("napalm.nxos_api_rpc", "show clock", "cli_ascii")[0]["result"] == {"msg": "ran show clock"}


@pytest.mark.parametrize("driver", ["eos", "nxos"])
def test_a_refusal_over_http_is_not_tried_again(switch, new_proxy, driver):
    proxy = new_proxy(settings(switch, driver, "wrong"))
    with pytest.raises(DeviceError, match="Authentication to r1 failed"):
        proxy.call("test.ping")
    proxy.device.tend(proxy.context())
    assert (proxy.device.state, switch.refusals) == ("refused", 1)


def test_a_session_left_on_eos_is_aborted_by_the_next_proxy(switch, new_proxy):
    new_proxy(settings(switch, "eos")).call("net.load_config", text="ntp server a", commit=False)
    switch.sessions["theirs"] = "pendingCommitTimer"
    assert new_proxy(settings(switch, "eos")).call("net.load_config", text="ntp server a")["result"] is True
    assert list(switch.sessions.values()) == ["aborted", "pendingCommitTimer", "completed"]


def test_eos_times_the_revert_which_outlasts_a_dry_run_and_a_login(switch, new_proxy):
    proxy = new_proxy(settings(switch, "eos"))
    jid = proxy.call("net.load_config", text="ntp server a", revert_in=5)["commit_id"]
    proxy.call("net.load_config", text="ntp server b", test=True)
    assert list(switch.sessions.values()) == ["pendingCommitTimer", "aborted"]
    proxy.call("napalm.reconnect", force=True)
    assert proxy.call("net.confirm_commit", jid)["result"] is True
    assert list(switch.sessions.values()) == ["completed", "aborted"]


def test_nxos_reverts_to_a_checkpoint(switch, new_proxy):
    proxy = new_proxy(settings(switch, "nxos"))
    assert proxy.call("net.load_config", text="ntp server a", revert_in=5)["result"] is True
    assert [entry.text for entry in timed.pending(proxy.opts)] == ["!Command: Checkpoint\nhostname sw\n"]
