import shutil

import pytest

from natron.review.subject import Subject, varied
from tests.support.fleet import RunningFleet


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with RunningFleet(tmp_path_factory.mktemp("fleet"), secret_pillar_keys=["password"]) as running:
        running.write("pillar/top.sls", "base: {'*': [common], 'web*': [web]}")
        running.write("pillar/common.sls", "port: 4242\npassword: hunter2hunter2")
        running.write("pillar/web.sls", "port: 80")
        running.write("states/top.sls", "base: {'*': [site]}")
        motd = f"motd: {{file.managed: [name: '{running.root}/motd', contents: hello]}}"
        running.write("states/site.sls", f"{motd}\n{{% if grains.role == 'db' %}}\ndb: pkg.instaled\n{{% endif %}}")
        running.add("web1", grains={"role": "web"})
        database = running.add("db1", grains={"role": "db"})
        running.call("web1", "state.apply")
        database.stop()
        yield running


@pytest.fixture
def on_master(fleet, natron):
    return lambda *words: natron(*words, "-c", fleet.root / "conf")


@pytest.fixture
def on_minion(fleet, natron):
    return lambda *words: natron(*words, "-c", fleet.daemons[0].config_dir)


def test_check_uses_the_stored_grains_of_each_minion(fleet, on_master):
    [finding] = on_master("check", "--out=json").data["findings"]
    assert (finding["file"], finding["line"], finding["minions"]) == (f"{fleet.root}/states/site.sls", 3, ["db1"])
    assert on_master("check", "-G", "--target", "role:web").status == 0
    assert "No accepted minion matches" in on_master("check", "--target", "mail*").err


def test_a_minion_checks_its_masters_tree(on_minion):
    assert on_minion("check").status == 0
    said = on_minion("check", "--out=json", "--grains", _written("grains.yaml", "role: db"))
    assert said.found() == [("unknown-function", "salt://site.sls:3")]


def test_a_stand_in_never_opens_another_minions_pillar(fleet, on_minion):
    fleet.write("states/peek.sls", "/a: {file.managed: [source: 'salt://{{ pillar.get('vault', pillar.port) }}']}")
    fleet.write("pillar/vault.sls", "vault: crown-jewels")
    top = (fleet.root / "pillar/top.sls").read_text()
    fleet.write("pillar/top.sls", "base: {'*': [{% if salt.cmd.run('true') %}vault{% endif %}]}")
    try:
        shown = on_minion("check", "peek").out
    finally:
        fleet.write("pillar/top.sls", top)
        (fleet.root / "states/peek.sls").unlink()
    assert "salt://80 is not" in shown
    assert "crown-jewels" not in shown


def test_a_pillar_key_is_explained_for_each_minion(on_master, on_minion):
    answers = on_master("explain", "pillar", "port", "--out=json").data["minions"]
    said = {minion: [each["value"] for each in answer["sources"]] for minion, answer in answers.items()}
    assert said == {"db1": [4242], "web1": [4242, 80]}
    assert on_master("explain", "pillar", "password").out.startswith('db1, web1:\n    password is "**********"')
    own = on_minion("explain", "pillar", "port").out
    assert "common.sls:1  overridden\n" in own
    assert "4242" not in own.replace("pytest-4242", "")


def test_runs_are_explained_by_the_minions_that_answer(fleet, on_master, on_minion):
    said = on_master("explain", "state", "motd", "-t", "1")
    assert (said.status, "db1:\n    No answer: offline" in said.out, "made changes" in said.out) == (1, True, True)
    for shown in (
        on_master("explain", "path", fleet.root / "motd", "-T", "web1"),
        on_minion("explain", "path", fleet.root / "motd"),
    ):
        assert (shown.status, "manages it" in shown.out, "Created by 'motd'" in shown.out) == (0, True, True)
    assert "on web1</text>" in on_master("explain", "--graph", "-T", "web1").out


def test_a_grain_of_an_offline_minion_comes_from_the_masters_copy(on_master):
    answers = on_master("explain", "grain", "role", "--out=json", "-t", "1").data["minions"]
    assert (answers["web1"]["source"], "fresh" in answers["web1"]) == ("the grains setting", False)
    assert (answers["db1"]["value"], answers["db1"]["minion_failure"]) == ("db", "offline")
    assert answers["db1"]["reported"] > 0


def test_a_target_is_explained_as_the_master_would_match_it(fleet, on_master):
    target = "G@role:db or I@port:81"
    answers = on_master("explain", "target", "-C", target, "--out=json").data["minions"]
    assert (
        [name for name in answers if answers[name]["matches"]] == [*fleet.fleet.targets(target, "compound")] == ["db1"]
    )
    assert on_master("explain", "target", "-I", "port:80").out.startswith("web1 matches:")


def test_a_sample_of_a_large_fleet_has_every_kind_of_minion(sandbox):
    names = [*(f"web{number}" for number in range(100)), "db1", "mail"]
    subjects = [Subject(sandbox.context().opts.copy(id=name)) for name in names]
    assert [each.id for each in varied(subjects, 4)] == ["db1", "mail", "web0", "web1"]


def _written(name, text):
    with open(name, "w") as file:
        file.write(text)
    return name


def test_diff_uses_the_stored_grains_even_of_a_minion_that_is_down(fleet, on_master, tmp_path):
    for tree in ("states", "pillar"):
        shutil.copytree(fleet.root / tree, tmp_path / "new" / tree)
    site = tmp_path / "new/states/site.sls"
    site.write_text(site.read_text().replace("instaled", "installed"))
    said = on_master("diff", fleet.root, "new", "--out=json")
    assert (said.data["changed"], said.data["unchanged"], said.err) == (["db1"], ["web1"], "")


def test_the_grains_that_a_job_prints_stand_in_for_the_master(fleet, on_master, natron, sandbox):
    saved = _written("fleet.json", on_master("exec", "*", "grains.items", "--out=json").out)
    trees = ("-c", sandbox.config_dir, "--pillar-root", fleet.root / "pillar", "--grains", saved, "--out=json")
    ports = natron("explain", "pillar", "port", *trees).data["minions"]
    assert {minion: answer["value"] for minion, answer in ports.items()} == {"web1": 80, "db1": 4242}
    assert "cannot be asked" in natron("explain", "state", "motd", *trees).out
