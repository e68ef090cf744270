"""The plugins that the manual shows, installed as a package would be and run by the real commands."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.master import NATRON, PATIENCE

PROJECT = Path(__file__).parents[2]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (PROJECT / page).read_text(), re.S)


@pytest.fixture
def install(tmp_path):
    """Installs a plugin's source, and gives a way to run a program that can import it."""

    def installed(kind, family, source):
        folder = tmp_path / "site"
        (folder / "example-1.dist-info").mkdir(parents=True)
        (folder / "example-1.dist-info/entry_points.txt").write_text(f"[natron.{kind}]\n{family} = example\n")
        (folder / "example.py").write_text(source)
        environment = os.environ | {"PYTHONPATH": str(folder), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
        return lambda *argv: subprocess.run(argv, env=environment, capture_output=True, text=True, timeout=PATIENCE)

    return installed


def test_the_state_in_contributing_has_a_dry_run_a_plan_undo_drift_and_check(install, sandbox):
    source, test = examples("CONTRIBUTING.md")
    assert len(source.splitlines()) < 40
    assert re.findall(r"^(?:from|import) (\S+)", source, re.M) == ["natron.sdk"]
    run = install("states", "motd", source)

    call = f"{re.match(r'def (test_[a-z_]+)', test)[1]}(natron.testing.Sandbox(pathlib.Path('{sandbox.root}')))"
    done = run(sys.executable, "-c", f"import pathlib, natron.testing\n{test}\n{call}")
    assert (done.returncode, done.stderr) == (0, "")

    sandbox.write(
        "states/site.sls",
        """
        /srv/motd: {motd.present: [text: Hello, mode: rw]}
        /srv/issue: {motd.present: [text: Hello, mdoe: 600]}
        gone: {file.absent: [name: /srv/motd]}
        """,
    )
    findings = json.loads(run(NATRON, "check", "-c", sandbox.config_dir, "--out=json", "site").stdout)["findings"]
    assert sorted(each["rule"] for each in findings) == ["invalid-argument", "path-conflict", "unknown-argument"]


def test_the_service_provider_in_the_manual_serves_the_built_in_states(install, sandbox, tmp_path):
    [source] = (each for each in examples("docs/how-to/plugins.md") if "runit" in each)
    run, started = install("modules", "runit", source), tmp_path / "started"
    script = f'#!/bin/sh\n[ $1 = start ] && echo $2 > {started}\n[ -e {started} ] && echo "run: $2"\n'
    sandbox.write(tmp_path / "sv", script).chmod(0o755)
    sandbox.configure(providers={"service": "runit"})

    def running(*words):
        call = NATRON, "call", "-c", sandbox.config_dir, "--out=json", "state.single", "service.running", "example"
        [result] = json.loads(run(*call, *words).stdout)["local"].values()
        return result["result"], started.exists()

    assert running("test=True") == (None, False)
    assert running() == (True, True)
    assert started.read_text() == "example\n"
