"""The REST interface as Salt's clients use it."""

import io
import json
import signal
import ssl
import subprocess
import tarfile
from pathlib import Path

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from natron.api.formats import as_json
from tests.support.api import EVERYTHING, SECRET, RunningApi, api_settings
from tests.support.master import NATRON, RunningMaster, until

LOGIN = {"eauth": "sharedsecret", "username": "admin", "password": SECRET}
BOTH = {"db1": True, "web1": True}


def run(client, /, **command):
    return client.post("/", json={"client": "local", "tgt": "*"} | command).raise_for_status().json()["return"]


def test_a_login_gives_a_token_and_a_cookie_that_a_logout_revokes(api):
    browser = api.client()
    reply = browser.post("/login", data=LOGIN)
    [session] = reply.json()["return"]
    assert (session["user"], session["eauth"], session["perms"]) == ("admin", "sharedsecret", EVERYTHING)
    assert session["expire"] - session["start"] == pytest.approx(43200, abs=60)
    assert session["token"] == reply.headers["X-Auth-Token"]
    assert run(browser, fun="test.ping") == [BOTH]
    assert api.master.files_holding(session["token"]) == api.master.files_holding(SECRET) == []
    browser.post("/logout").raise_for_status()
    assert api.client(session["token"]).get("/keys").status_code == 401


def test_the_local_clients_answer_in_salts_shapes(admin):
    assert run(admin, fun="test.ping", tgt="nothing", tgt_type=None) == [{}]
    assert run(admin, fun="test.ping", tgt="nothing", client="local_async") == [{}]
    assert run(admin, fun="test.ping", client="local_batch", batch="1") == [{"db1": True}, {"web1": True}]
    assert len(run(admin, fun="test.ping", client="local_subset", subset=1)[0]) == 1
    assert run(admin, fun="test.ping", tgt=["web1", "gone"], tgt_type="list") == [{"web1": True, "gone": False}]
    compound = run(admin, tgt="db1", fun=["test.ping", "test.echo"], arg=[[], ["x"]])
    assert compound == [{"db1": {"test.ping": True, "test.echo": "x"}}]
    full = run(admin, tgt="db1", fun="test.ping", full_return=True)[0]["db1"]
    assert full == {"ret": True, "retcode": 0, "jid": full["jid"]}


def test_arguments_are_data_in_json_and_words_in_a_form(admin):
    def given(reply):
        value = reply.json()["return"][0]["db1"]
        return value["args"], {key: each for key, each in value["kwargs"].items() if not key.startswith("__")}

    command = {"client": "local", "tgt": "db1", "fun": "test.arg", "arg": ["1", "a=2"]}
    assert given(admin.post("/", json=command | {"kwarg": {"b": "4"}})) == (["1"], {"a": 2, "b": "4"})
    assert given(admin.post("/", data=command)) == ([1], {"a": 2})
    assert given(admin.post("/", content="\ufeff" + json.dumps([command]))) == (["1"], {"a": 2})


def test_yaml_goes_in_and_comes_out(admin):
    headers = dict.fromkeys(["Content-Type", "Accept"], "application/x-yaml")
    reply = admin.post("/", content="- client: local\r\n  tgt: '*'\r\n  fun: test.ping", headers=headers)
    assert reply.text.startswith("return:")
    assert yaml.safe_load(reply.text) == {"return": [BOTH]}


def test_any_return_can_be_written_as_json():
    assert json.loads(as_json({b"k": [b"\xff", float("nan"), "\udc80"]})) == {"k": ["\\xff", "nan", "\udc80"]}


def test_runners_and_wheel_functions_take_loose_keywords(admin):
    [value] = admin.post("/", json={"client": "runner", "fun": "test.arg", "arg": ["1"], "k": "3"}).json()["return"]
    assert value == {"args": [1], "kwargs": {"k": "3"}}
    [wheel] = admin.post("/", json={"client": "wheel", "fun": "key.name_match", "match": "w*"}).json()["return"]
    assert (wheel["data"]["return"], wheel["data"]["success"]) == ({"minions": ["web1"]}, True)
    assert SECRET not in admin.post("/", json={"client": "wheel", "fun": "config.values"}).raise_for_status().text


def test_an_asynchronous_wheel_call_tells_its_outcome_in_an_event(api, admin):
    after = api.master.fleet.request("events.cursor")
    [started] = admin.post("/", json={"client": "wheel_async", "fun": "key.name_match", "match": "w*"}).json()["return"]
    assert started == {"jid": started["jid"], "tag": f"salt/wheel/{started['jid']}"}
    assert next(api.master.fleet.events([f"{started['tag']}/ret"], after=after)).data["return"] == {"minions": ["web1"]}


def test_a_runner_outlives_a_caller_who_stops_waiting(api, admin):
    reply = admin.post("/", json={"client": "runner", "fun": "test.sleep", "arg": [1], "timeout": 0.01})
    assert reply.status_code == 504
    assert api.master.stored(reply.json()["return"].split()[-1], "hq").state == "done"


def test_run_logs_in_for_one_command_only(api):
    before = len(api.master.fleet.request("auth.list"))
    reply = api.client().post("/run", json=[LOGIN | {"client": "runner", "fun": "test.arg"}])
    assert reply.json() == {"return": [{"args": [], "kwargs": {}}]}
    assert len(api.master.fleet.request("auth.list")) <= before


def test_a_started_job_can_be_looked_up_and_is_audited(admin, audit):
    started = admin.post("/minions/", json=[{"tgt": "web1", "fun": "test.echo", "arg": ["<b>private</b>"]}])
    assert started.status_code == 202
    link, jid = started.json()["_links"]["jobs"][0]["href"], started.json()["return"][0]["jid"]
    until(lambda: admin.get(link).json()["return"] == [{"web1": "<b>private</b>"}])
    assert admin.get(link).json()["info"][0]["User"] == "admin"
    assert admin.get("/jobs").json()["return"][0][jid]["Function"] == "test.echo"
    assert admin.get("/jobs/1").status_code == 404
    [record] = [each for each in audit() if each["action"] == "job"]
    assert {"user": "admin", "jid": jid, "fun": "test.echo", "source": "127.0.0.1"}.items() <= record.items()
    assert "private" not in str(audit())


def test_minions_and_keys(api, admin):
    assert admin.get("/minions/web1").json()["return"][0]["web1"]["id"] == "web1"
    made = api.client().post("/keys", data=LOGIN | {"mid": "fresh"})
    assert made.status_code == 200, made.text
    try:
        with tarfile.open(fileobj=io.BytesIO(made.content)) as archive:
            assert b"PRIVATE KEY" in archive.extractfile("minion.pem").read()
        assert list(admin.get("/keys/fresh").json()["return"]["minions"]) == ["fresh"]
    finally:
        api.master.fleet.wheel("key.delete", "fresh")


def test_the_console_may_load_only_its_own_files(api):
    policy = api.client().get("/console/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "script-src 'self'" in policy and "unsafe" not in policy
    assert api.client().get("/", headers={"Accept": "text/html"}).headers["location"] == "/console/"


def test_the_openapi_document_describes_commands_and_tokens(api):
    operation = api.client().get("/openapi.json").json()["paths"]["/"]["post"]
    assert operation["security"]
    assert "tgt" in operation["requestBody"]["content"]["application/json"]["schema"]["properties"]


def test_the_master_and_the_api_have_metrics_and_health(api, admin):
    def samples(text):
        families = text_string_to_metric_families(text)
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}

    with httpx.Client(base_url=api.master.metrics_url, trust_env=False, timeout=60) as master:
        before = samples(master.get("/metrics").text)
        run(admin, fun="cmd.run", tgt="db1", arg=["false"])
        api.client().get("/keys")
        after = samples(master.get("/metrics").text)
        assert master.get("/health").text == "ok\n"
    grown = {key: after[key] - before[key] for key in before}
    assert grown["natron_job_seconds_count", "failed"] == grown["natron_audit_records_total", "refused"] == 1
    assert after["natron_minions_connected",] == 2
    assert after["natron_render_seconds_count", "done"] >= 2
    assert ("natron_queue_depth", "store") in after
    assert samples(admin.get("/metrics").text)["natron_api_request_seconds_count", "run_commands", "200"] >= 1


def test_https_under_a_prefix_with_a_users_app_through_a_master_restart(tmp_path):
    (tmp_path / "static").mkdir()
    (tmp_path / "static/index.html").write_text("<p>mine</p>")
    section = {"disable_ssl": False, "root_prefix": "/salt/", "enable_sessions": False, "webhook_disable_auth": True}
    section |= {"static": str(tmp_path / "static"), "app": str(tmp_path / "static/index.html"), "webhook_url": "/in"}
    section |= {"log_access_file": str(tmp_path / "access"), "cors_origins": ["https://gui.example"]}
    settings = api_settings({"admin": EVERYTHING}, **section) | {"netapi_enable_clients": ["wheel"]}
    with RunningMaster(tmp_path, **settings) as master, RunningApi(master, settings) as api:
        api.verify = ssl.create_default_context(cafile=Path(master.paths.pki, "api.crt"))
        assert Path(master.paths.pki, "api.key").stat().st_mode & 0o077 == 0
        token = api.token("admin")
        admin, anybody = api.client(token), api.client()
        assert anybody.get("/app/deep/link").text == anybody.get("/static/index.html").text == "<p>mine</p>"
        assert anybody.post("/in/build", json={}).json() == {"success": True}
        assert anybody.get("/keys", headers={"Cookie": f"session_id={token}"}).status_code == 401
        shared = admin.get("/keys", params={"token": token}, headers={"Origin": "https://gui.example"})
        assert shared.headers["access-control-allow-origin"] == "https://gui.example"
        disabled = admin.get("/minions")
        assert (disabled.status_code, "netapi_enable_clients" in disabled.json()["hint"]) == (403, True)

        master.stop()
        assert [admin.get(path).status_code for path in ("/health", "/keys")] == [503, 503]
        master.start()
        assert [admin.get(path).status_code for path in ("/health", "/keys")] == [200, 200]
        api.process.send_signal(signal.SIGTERM)
        assert api.process.wait(60) == 0
    access = (tmp_path / "access").read_text()
    assert '"GET /salt/keys HTTP/1.1" 503' in access and token not in access


@pytest.mark.parametrize(
    ("command", "settings", "cause"),
    [
        ("api", {"rest_cherrypy": {"disable_sll": True}}, "Did you mean 'disable_ssl'"),
        ("api", {"rest_cherrypy": {"ssl_crt": "missing.crt"}}, "missing.crt, which is not there"),
        ("master", {"external_auth": {"yubico": {"a": [".*"]}}}, "external_auth:yubico"),
        ("master", {"external_auth": {"sharedsecret": {"a": [".*"]}}}, "sharedsecret is empty"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, command, settings, cause):
    RunningMaster(tmp_path, **settings)
    done = subprocess.run([NATRON, command, "-c", tmp_path / "conf"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
