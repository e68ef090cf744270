import os
import time

import pytest

from natron.data.secrets import MASK

SITE = """
    config:
      file.managed:
        - name: @WORK@/app.conf
        - contents: port {{ pillar.get('port', 80) }}
    reload:
      test.succeed_with_changes:
        - onchanges: [config]
    broken: test.fail_without_changes
    blocked: {test.nop: [require: [broken]]}
    also blocked: {test.nop: [require: [blocked]]}
    guarded: {cmd.run: [name: 'true', unless: 'true']}
"""


@pytest.fixture
def pillars(sandbox):
    sandbox.write("pillar/top.sls", "base: {'*': [defaults, prod]}")
    sandbox.write("pillar/defaults.sls", "web:\n  user: www\n  port: 80\n  pin: 123\n  token: old-token\n  443: [a, b]")
    sandbox.write(
        "pillar/prod.sls", "{% set port = 8080 %}\n\nweb:\n  port: {{ port }}\n  pin: 456\n  token: new-token"
    )


@pytest.fixture
def site(sandbox):
    sandbox.write("states/top.sls", "base: {'*': [site]}")
    sandbox.write("states/site.sls", SITE)
    sandbox.run("state.apply")
    return sandbox.call("journal.runs")[0]["jid"]


def answer(said):
    return said.data["minions"]["sandbox"]


def test_a_pillar_key_shows_what_set_it_and_what_overrode_that(pillars, explain):
    assert explain("pillar", "web:port").out.splitlines() == [
        "sandbox:",
        "    web:port is 8080",
        "      pillar/defaults.sls:3  overridden  80",
        "      pillar/prod.sls:4      wins        8080",
    ]
    assert [each["effect"] for each in answer(explain("pillar", "web", "--out=json"))["sources"]] == ["merged"] * 2
    item = answer(explain("pillar", "web:443:1", "--out=json"))
    assert (item["value"], item["sources"][0]["line"]) == ("b", 6)
    given = answer(explain("pillar", "web:port", "--pillar", "{web: off}", "--out=json"))
    assert (given["is_set"], given["sources"][-1]["effect"]) == (False, "replaces a parent")
    absent = explain("pillar", "web:prot")
    assert (absent.status, "Did you mean 'web:port'?" in absent.out) == (1, True)


@pytest.mark.parametrize("key", ["web", "web:pin", "web:token"])
@pytest.mark.parametrize("out", ["text", "json"])
def test_secrets_and_the_values_that_they_overrode_are_masked(pillars, sandbox, explain, key, out):
    sandbox.configure(secret_pillar_keys=["web:pin", "*:token"])
    shown = explain("pillar", key, "--out", out).out
    assert MASK in shown
    assert [each for each in ("123", "456", "-token") if each in shown] == []


def test_what_an_sdb_secret_overrode_is_masked_too(pillars, sandbox, explain):
    vault = sandbox.write("vault.yaml", "token: from-the-vault")
    sandbox.configure(vault={"driver": "yaml", "files": [str(vault)]})
    sandbox.write("pillar/prod.sls", "web: {token: {{ salt['sdb.get']('sdb://vault/token') }} }")
    found = answer(explain("pillar", "web:token", "--out=json"))
    assert [found["value"], *(each["value"] for each in found["sources"])] == [MASK] * 3


def test_a_path_shows_its_state_and_the_jobs_that_changed_it(site, sandbox, explain):
    sandbox.set_pillar({"port": 81})
    sandbox.run("state.apply")
    found = answer(explain("path", "work/app.conf", "--out=json"))
    assert [(each["id"], each["file"], each["line"]) for each in found["states"]] == [("config", "states/site.sls", 2)]
    assert [(each["action"], each["jid"] == site) for each in found["changes"]] == [("changed", 0), ("created", 1)]
    sandbox.write("states/top.sls", "base: {}")
    text = explain("path", sandbox.work / "app.conf").out
    assert "states/site.sls:2: 'config' (file.managed) manages it" in text
    assert f"Created by 'config' (file.managed) in job {site}" in text
    assert explain("path", "work/other")[:2] == (
        1,
        f"sandbox:\n    No state manages {sandbox.work}/other\n    No run in the journal changed it\n",
    )


def test_a_path_may_be_managed_through_its_folder(sandbox, explain):
    sandbox.write("states/files/a.conf", "")
    sandbox.write("states/tree.sls", "/srv/x: {file.recurse: [source: salt://files, clean: true]}")
    assert "manages it, from salt://files/a.conf" in explain("path", "/srv/x/a.conf", "tree").out
    assert "cleans /srv/x" in explain("path", "/srv/x/stray", "tree").out


def test_a_state_shows_why_it_ran_or_was_skipped(site, sandbox, explain):
    sandbox.run("state.apply")
    sandbox.state("test.nop", "a later run")
    assert "skipped because no state in its onchanges changed" in explain("state", "reload").out
    first = explain("state", "reload", "--jid", site).out
    assert "It ran because a state in its onchanges changed" in first
    assert f"Changed {sandbox.work}/app.conf" in first
    chain = explain("state", "also blocked").out.splitlines()[2:]
    assert [line.partition(" (")[0] for line in chain[:3]] == [
        "    'also blocked'",
        "      'blocked'",
        "        'broken'",
    ]
    assert chain[3].endswith("| Failure!")
    assert "| unless condition is true" in explain("state", "guarded").out
    missing = explain("state", "relaod")
    assert (missing.status, "Did you mean 'reload'?" in missing.out) == (1, True)


def test_a_grain_shows_its_source_and_age(sandbox, explain):
    file = sandbox.write("conf/grains", "rack: 4\nsite:\n  room: b")
    os.utime(file, (time.time() - 3.5 * 86400,) * 2)
    sandbox.write("conf/minion.d/role.conf", "grains:\n  role: web")
    assert f'site:room is "b"\n    Source: {file}:3, last written 3 days ago' in explain("grain", "site:room").out
    assert "minion.d/role.conf:2, last written" in explain("grain", "role").out
    assert "Source: core group kernel.identity" in explain("grain", "kernel").out
    assert explain("grain", "kernl")[:2] == (1, "sandbox:\n    kernl is not set. Did you mean 'kernel'?\n")


def test_a_target_shows_each_term_and_no_pillar_value(pillars, sandbox, explain):
    sandbox.configure(grains={"role": "db"})
    said = explain("target", "-C", "sand* and I@web:token:new* and G@role:web")
    assert said.status == 1
    assert said.out.splitlines()[2:] == [
        "      glob sand*: matches (the id is 'sandbox')",
        "      pillar web:token:new*: matches (web:token is set)",
        "      grain role:web: does not match (role is 'db')",
        "Matched 0 of 1 minion",
    ]


def test_a_graph_is_drawn_from_the_journal(site, sandbox, explain):
    assert explain("--graph", site, "--out-file", "run.svg") == (0, "", "")
    assert (sandbox.root / "run.svg").read_text().count('<g class="state') == 6
    assert answer(explain("--graph", "--out=json"))["critical_path"]
    assert "The journal has no job 1" in explain("--graph", "1").err


@pytest.mark.parametrize("words", [[], ["pilar", "a"], ["pillar"], ["grain", "a", "b"], ["target", "-C", "a and"]])
def test_misuse_gets_a_message(explain, words):
    said = explain(*words)
    assert (said.status > 0, said.out, "Internal error" in said.err) == (True, "", False)
