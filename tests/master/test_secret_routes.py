"""A marked value goes by every route. Code gets it, and no file, event or answer of the API keeps it."""

import json
import os
from pathlib import Path

import pytest

from natron.data.secrets import MASK
from tests.support.api import EVERYTHING, RunningApi, api_settings
from tests.support.fleet import RunningFleet
from tests.support.master import RunningMaster, until

MARK = "m4rked"
STATES = {
    "write": "@OUT@/{{ pillar.to }}: {file.managed: [contents: 'dsn {{ pillar.value }}']}",
    "named": "@OUT@/{{ pillar.to }}: {file.managed: [contents: 'dsn {{ pillar.db_password }}']}",
    "env": "env: {cmd.run: [name: 'printenv API_TOKEN | tee @OUT@/env', env: [API_TOKEN: m4rked-env]]}",
    "config": "@OUT@/config: {file.managed: [contents: \"dsn {{ salt['config.get']('mysql.pass') }}\"]}",
    "orchestration": """
        {% set value = salt['sdb.get']('sdb://vault/plain') %}
        state: {salt.state: [tgt: web, sls: write, pillar: {to: step, value: {{ value }} }]}
        function: {salt.function: [name: cmd.run, tgt: web, arg: ['echo dsn {{ value }} | tee @OUT@/function']]}
        runner: {salt.runner: [name: salt.execute, arg: [web, file.write, [@OUT@/runner, 'dsn {{ value }}']]]}
        back: {salt.function: [name: cmd.run, tgt: web, arg: ['cat @OUT@/pillar']]}
    """,
    "reaction": """
        pass on:
          local.state.apply:
            - tgt: web
            - args: [mods: write, pillar: {to: reaction, value: "{{ data.data.token }}"}]
    """,
    "publish": """
        {% set arguments = ['@OUT@/publish', 'dsn ' ~ pillar.db_password] %}
        {% do salt["publish.publish"]("web", "file.write", arguments, timeout=60) %}
        nothing: test.nop
    """,
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root, out = tmp_path_factory.mktemp("routes"), tmp_path_factory.mktemp("out")
    (out / "vault.yaml").write_text("plain: m4rked-sdb")
    records = {"log_level_logfile": "trace", "rawfile_json.filename": str(root / "returned.json")}
    settings = api_settings({"ann": [*EVERYTHING, "@hook"]}) | records | {"event_return": "rawfile_json"}
    settings |= {"vault": {"driver": "yaml", "files": [str(out / "vault.yaml")]}, "peer": {"web": ["file.write"]}}
    with RunningFleet(root, reactor=[{"app/deploy": ["salt://reaction.sls"]}], **settings) as fleet:
        fleet.write("pillar/top.sls", "base: {web: [db]}")
        fleet.write("pillar/db.sls", "{db_password: m4rked-first, role: db, password_auth: true, to: pillar}")
        for name, text in STATES.items():
            fleet.write(f"states/{name}.sls", text.replace("@OUT@", str(out)))
        options = {"state_events": True, "return": "rawfile_json", "mysql.pass": "m4rked-config"}
        fleet.web, fleet.out = fleet.add("web", **records, **options), out
        with RunningApi(fleet, settings) as fleet.api:
            yield fleet


def arrives(site, name, text):
    until(lambda: (site.out / name).exists() and (site.out / name).read_text().split()[-1:] == [text])


def files_with_mark(site):
    given = {"conf", "states", "pillar"}
    # Unlike rglob, os.walk bears a folder that a daemon removes meanwhile.
    paths = (Path(folder, name) for folder, _, names in os.walk(site.root) for name in names)
    files = (path for path in paths if path.is_file() and path.parent.name not in given)
    return [path for path in files if MARK.encode() in read(path) and not is_copy(site, path)]


def read(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def is_copy(site, path):
    """Undo needs a replaced file as it was, and a minion caches the served files, one of which spells out a token."""
    content = read(path)
    return content.startswith(b"dsn ") or content == (site.root / "states/env.sls").read_bytes()


def test_every_route(site):
    shown = [site.call("web", "state.apply", name) for name in ("named", "env", "config", "publish")]
    for name, text in {"pillar": "first", "env": "env", "config": "config", "publish": "first"}.items():
        arrives(site, name, f"{MARK}-{text}")

    shown += [site.cli("run", "state.orchestrate", "orchestration").stdout]
    for name in ("step", "function", "runner"):
        arrives(site, name, f"{MARK}-sdb")

    site.call("web", "event.send", "app/deploy", {"token": f"{MARK}-event"})
    arrives(site, "reaction", f"{MARK}-event")

    argument = {"to": "argument", "db_password": f"{MARK}-argument"}
    shown += [site.call("web", "state.plan", "named", save=True, pillar=argument)]
    shown += [site.call("web", "state.request", "named", pillar=argument | {"to": "request"})]
    assert not files_with_mark(site)
    shown += [site.call("web", "state.apply_plan", shown[-2]["plan"]), site.call("web", "state.run_request")]
    arrives(site, "argument", f"{MARK}-argument")
    arrives(site, "request", f"{MARK}-argument")

    job = {"function": "state.apply", "job_args": ["named"], "job_kwargs": {"pillar": argument | {"to": "schedule"}}}
    site.call("web", "schedule.add", "nightly", days=1, **job)
    arrives(site, "schedule", f"{MARK}-argument")
    shown += [site.call("web", "schedule.list")]

    shown += [site.web.call("state.apply", "named", f"pillar={json.dumps(argument | {'to': 'call'})}").stdout]
    arrives(site, "call", f"{MARK}-argument")
    shown += [site.run("web", "shadow.set_password", "no such user!", f"{MARK}-position", "surplus", 1, 2, 3).value]

    # The minion no longer knows what these files hold.
    site.write("pillar/db.sls", "{db_password: m4rked-second, role: db, password_auth: true, to: pillar}")
    site.call("web", "saltutil.refresh_pillar")
    shown += [site.call("web", "state.apply", "named")]
    shown += [site.call("web", "file.replace", str(site.out / "step"), "dsn", "dsn db1")]
    shown += [site.call("web", "state.apply", "write", pillar={"to": "call", "value": "none"})]
    assert all(MASK in str(each) for each in shown[-3:])

    site.call("web", "data.update", "db_password", f"{MARK}-data")
    assert site.call("web", "data.values") == [f"{MARK}-data"]
    site.call("web", "data.clear")

    waiting = site.begin("web", "cmd.run", "sleep 60", env={"API_TOKEN": f"{MARK}-running"})
    shown += [until(lambda: site.call("web", "saltutil.find_job", waiting))]
    assert not files_with_mark(site)
    site.call("web", "saltutil.kill_job", waiting)

    client = site.api.as_user("ann")
    raw = client.post("/", json={"client": "local", "tgt": "role:db", "tgt_type": "pillar", "fun": "pillar.raw"})
    assert raw.json()["return"][0]["web"]["db_password"] == f"{MARK}-second"
    assert client.post("/hook/ci", json={"secret": f"{MARK}-hook"}, headers={"X-Gitlab-Token": MARK}).is_success
    jids = list(client.get("/jobs").json()["return"][0])
    shown += [client.get(path).raise_for_status().text for path in ("/jobs", *(f"/jobs/{jid}" for jid in jids))]
    shown += [site.cli("run", "cache.pillar", "web").stdout, *site.fleet.events(after=0, follow=False)]
    assert [each for each in shown if MARK in str(each)] == []
    assert not files_with_mark(site)
    assert b"state.apply" in read(site.root / "returned.json")


def test_a_job_that_waits_through_a_restart_keeps_its_secrets(tmp_path):
    with RunningMaster(tmp_path) as master:
        first, second = master.online("a", "b")
        jid = master.fleet.start("*", "shadow.set_password", ["ann", MARK], batch=1).jid
        assert first.next_job()["args"] == ["ann", MARK]
        master.stop(kill=True)
        assert not master.files_holding(MARK)
        master.start()
        first.login([jid])
        second.login()
        first.finish(jid, True)
        assert second.next_job()["args"] == ["ann", MARK]
        second.finish(jid, True)
        assert master.fleet.request("jobs.get", jid=jid)["arg"] == ["ann", MASK]


def test_a_job_whose_secrets_are_lost_is_not_sent_with_masks(tmp_path):
    with RunningMaster(tmp_path) as master:
        master.online("a", "b")
        jid = master.fleet.start("*", "shadow.set_password", ["ann", MARK], batch=1).jid
        master.stop(kill=True)
        Path(master.paths.pki, "sealing.key").unlink()
        master.start()
        ended = [each for each in master.fleet.watch(jid) if hasattr(each, "value")]
        assert len(ended) == 2 and all("sealing.key" in each.value and each.retcode for each in ended)
