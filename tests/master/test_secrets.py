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


EDITS = {
    "file.managed": {"contents": "dsn=@"},
    "file.line": {"match": "^dsn", "mode": "replace", "content": "dsn=@"},
    "file.replace": {"pattern": "^dsn.*", "repl": "dsn=@"},
    "file.keyvalue": {"key": "dsn", "value": "@"},
    "file.blockreplace": {"content": "use @", "append_if_not_found": True},
    "file.serialize": {"dataset": {"db": {"dsn": "@"}, "all": ["@"]}, "merge_if_exists": True},
    "ini.options_present": {"sections": {"db": {"dsn": "@"}}},
    "grains.present": {"value": "@"},
}


@pytest.mark.parametrize("function", EDITS)
@pytest.mark.parametrize("successor", ["password", "no secret"])
def test_a_rotated_secret_is_never_shown(sandbox, function, successor):
    path = sandbox.work / "app.conf"
    path.write_text("{}" if function == "file.serialize" else "[db]\ndsn=none\n")
    name = "dsn" if function == "grains.present" else str(path)

    def apply(key, value, **options):
        arguments = json.loads(json.dumps({"name": name} | EDITS[function]).replace("@", value))
        sandbox.write("states/edit.sls", json.dumps({"edit": {function: [{k: v} for k, v in arguments.items()]}}))
        [result] = sandbox.call("state.apply", "edit", pillar={key: value}, **options).values()
        assert result["result"] is None or (result["result"] and result["changes"]), result
        return str(result)

    shown = apply("password", "pl4nted-first")
    new = "pl4nted-second" if successor == "password" else "plain"
    shown += apply(successor.split()[0], new, test=True) + apply(successor.split()[0], new)
    shown += str(sandbox.call("journal.undo", "last"))
    assert "pl4nted" not in shown
    assert "pl4nted-first" in (sandbox.call("grains.get", "dsn") if function == "grains.present" else path.read_text())


def test_a_password_that_is_an_ordinary_name_leaves_the_results_whole(sandbox):
    sandbox.write("states/deploy.sls", f"deploy: {{file.managed: [name: {sandbox.work}/deploy, contents: a]}}")
    for password in ("deploy", "file", "managed", "state", "a"):
        results = sandbox.call("state.apply", "deploy", pillar={"password": password, "token_ttl": 3600})
        assert list(results) == [f"file_|-deploy_|-{sandbox.work}/deploy_|-managed"] and "*" not in str(results)


def test_a_password_that_a_template_looks_up_is_secret(sandbox):
    sandbox.configure(grains={"db_password": "pl4nted-grain", "rack": "r12-b"})
    text = "{{ salt['grains.get']('db_password') }} in {{ salt['grains.get']('rack') }}"
    [result] = sandbox.apply(f"echo: {{test.nop: [name: {text}]}}").values()
    assert result["name"] == "********** in r12-b"
