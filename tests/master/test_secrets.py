"""A planted secret reaches the files and commands that need it, and no copy that is kept for people."""

import base64
import json
from pathlib import Path

import pytest

from tests.support.fleet import RunningFleet

SECRETS = {"marked": 'pl4nted-m@rked "quoted" é', "kept": "pl4nted-in-sdb"}
STATES = {
    "template": "{{ pillar.db.password.no_such_method(salt['sdb.get']('sdb://vault/kept')) }}",
    "raising": "{% do raise(pillar.db.password ~ salt['sdb.get']('sdb://vault/kept')) %}",
    "yaml": "a: {{ pillar.db.password }}: b: [",
    "diff": "@OUT@: {file.managed: [contents: "
    "{{ (pillar.db.password ~ ' ' ~ salt['sdb.get']('sdb://vault/kept')) | json }}]}",
    "encoded": "@OUT@.json: {file.serialize: [serializer: json, dataset_pillar: db]}\n"
    "@OUT@.b64: {file.managed: [contents: {{ pillar.db.password | base64_encode }}]}",
    "command": "fails: {cmd.run: [name: "
    "{{ ('echo ' ~ pillar.db.password | quote ~ ' | tee /dev/stderr; exit 1') | json }}]}",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("secrets")
    loud = {"log_level_logfile": "trace"}
    with RunningFleet(root, secret_pillar_keys=["*:password"], **loud) as fleet:
        fleet.write("pillar/top.sls", "base: {'*': [db]}")
        fleet.write("pillar/db.sls", json.dumps({"db": {"password": SECRETS["marked"]}}))
        vault = {"driver": "yaml", "files": [str(fleet.write("vault.yaml", f"kept: {SECRETS['kept']}"))]}
        for name, text in STATES.items():
            fleet.write(f"states/{name}.sls", text.replace("@OUT@", f"{root}/out"))
        for suffix in ("", ".json", ".b64"):
            fleet.write(f"out{suffix}", "{}\n")
        fleet.minion_daemon = fleet.add("web", vault=vault, state_events=True, **loud)
        yield fleet


def leaks(text):
    return "pl4nted" in text or base64.b64encode(SECRETS["marked"].encode()).decode() in text


@pytest.mark.parametrize("sls", STATES)
def test_no_output_shows_it(site, sls):
    for done in (
        site.cli("exec", "web", "state.apply", sls, "test=True"),
        site.minion_daemon.call("-l", "trace", "state.apply", sls, "test=True"),
        site.cli("exec", "web", "state.apply", sls),
    ):
        assert done.stdout
        assert not leaks(done.stdout + done.stderr)


def test_files_get_it_and_no_log_event_or_store_does(site):
    for sls in STATES:
        site.run("web", "state.apply", sls)
    assert (site.root / "out").read_text() == f"{SECRETS['marked']} {SECRETS['kept']}\n"
    assert site.call("web", "pillar.raw")["db"]["password"] == SECRETS["marked"]
    assert not leaks(str(list(site.fleet.events(after=0, follow=False))))
    assert not leaks(site.minion_daemon.log)
    assert not site.files_holding("pl4nted")
    assert Path(site.paths.state, "master.db").exists()
