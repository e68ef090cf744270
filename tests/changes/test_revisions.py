"""Plans at a revision, and what a plan says is no longer managed."""

import json
import subprocess

import pytest

from natron.changes.grouping import group_plans
from natron.errors import RefusedError
from natron.wire.fleet import Fleet, Return
from natron.wire.from_operator import ReadCache
from tests.support.fleet import RunningFleet


def git(root, script):
    identity = 'git() { command git -c user.name=t -c user.email=t@example.org "$@"; }; '
    subprocess.run(identity + script, shell=True, cwd=root, check=True, capture_output=True)


def branched(root, work):
    """`main` manages two files. `feature` changes the pillar of one, drops the other, and adds a module."""
    files = {
        "states/top.sls": "base: {'*': [web, old]}",
        "states/web.sls": f"{work}/conf: {{file.managed: [contents: 'port {{{{ pillar.port }}}}']}}",
        "states/old.sls": f"{work}/old: {{file.managed: [contents: old]}}",
        "pillar/top.sls": "base: {'*': [site]}",
        "pillar/site.sls": "port: 80",
    }
    changed = {
        "states/top.sls": "base: {'*': [web]}",
        "states/_modules/extra.py": "def answer(): return 1",
        "pillar/site.sls": "port: 8080",
    }
    for contents, script in ((files, "git init -b main"), (changed, "git switch -c feature")):
        for name, text in contents.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text)
        git(root, f"{script} && git add states pillar && git commit -m tree")
    git(root, "git switch main")


@pytest.mark.system
def test_a_branch_is_planned_with_no_trace_and_applied_after_it_is_gone(tmp_path):
    (work := tmp_path / "work").mkdir()
    with RunningFleet(tmp_path) as master:
        branched(tmp_path, work)
        master.add("web")
        master.call("web", "state.apply")
        planned = master.cli("plan", "web", "--ref", "feature", "--save", saved := tmp_path / "plan")
        assert "-port 80\n      +port 8080\n" in planned.stdout
        assert f"on 1 minion: web\n    file {work}/old (was in old)\n" in planned.stdout
        assert "1 minion: 1 to change; 1 thing no longer managed" in planned.stdout

        [(_, pillar, _)] = master.fleet.follow(ReadCache(kind="pillar", tgt="web", tgt_type="glob"))
        assert pillar == master.call("web", "pillar.raw") == {"port": 80}
        assert master.run("web", "extra.answer").retcode
        early = master.cli("plan", "--apply", saved)
        assert (early.returncode, "was made at feature" in early.stdout) == (1, True)
        assert "neither a folder nor a revision" in master.cli("plan", "web", "--ref", "typo").stdout

        git(tmp_path, "git merge --squash feature && git commit -m merged && git branch -D feature")
        live = json.loads(master.cli("plan", "web", "--out=json").stdout)
        assert live["unmanaged"] == [{"minions": ["web"], "kind": "file", "name": f"{work}/old", "sls": "old"}]
        assert master.cli("plan", "--apply", saved).returncode == 0
        assert (work / "conf").read_text() == "port 8080\n"
        assert "1 minion: 1 unchanged\n" in master.cli("plan", "web").stdout

        with pytest.raises(RefusedError, match=r"salt\.cmd"):
            Fleet(master.link, {"user": "ann", "acl": ["state.*"]}).start("web", "state.plan", kwargs={"ref": "main"})
        [other] = master.online("other")
        jid = master.fleet.start("other", "test.ping").jid
        with pytest.raises(RefusedError, match="only for a plan"):
            other.request("revision.ask", jid=jid, name="files.envs", params={})


@pytest.mark.system
def test_a_masterless_minion_plans_a_branch(sandbox):
    branched(sandbox.root, sandbox.work)
    sandbox.call("state.apply")
    plan = sandbox.call("state.plan", ref="feature")
    assert ([state["name"] for state in plan["states"]], plan["ref"]) == ([f"{sandbox.work}/conf"], "feature")
    assert [each["name"] for each in plan["unmanaged"]] == [f"{sandbox.work}/old"]
    assert (sandbox.call("state.plan")["states"], sandbox.run("extra.answer").error) == ([], True)


def test_what_the_pillar_has_dropped_is_no_longer_managed(sandbox):
    sandbox.write("states/top.sls", "base: {'*': [keys]}")
    sandbox.write("states/keys.sls", "{% for name in pillar.users %}\n@WORK@/{{ name }}: file.managed\n{% endfor %}")
    sandbox.set_pillar({"users": ["ann", "bob", "eve"]})
    sandbox.call("state.apply")
    sandbox.set_pillar({"users": ["ann"]})
    (sandbox.work / "eve").unlink()
    assert [each["name"] for each in sandbox.call("state.plan")["unmanaged"]] == [f"{sandbox.work}/bob"]
    assert sandbox.call("state.plan", "keys")["unmanaged"] == []
    next(sandbox.root.rglob("managed.json")).write_text('{"version": 1, "managed": [1]}')
    assert "managed.json is damaged" in sandbox.call("state.plan")["warnings"][-1]


def test_an_older_minions_plan_of_the_live_tree_does_not_pass_for_the_branchs():
    returned = Return("1", "old", "done", 0, None, {"plan": None, "total": 0, "states": []})
    assert group_plans({"old": returned}, "feature")["errors"][0]["minions"] == ["old"]
