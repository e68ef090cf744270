import json
from typing import NamedTuple

import pytest

from natron.cli.main import main


class Said(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def data(self):
        return json.loads(self.out)

    def found(self, *levels):
        """The rule and place of each finding."""
        findings = (each for each in self.data["findings"] if each["level"] in (levels or ("error", "warning")))
        return [(each["rule"], f"{each['file']}:{each['line']}") for each in findings]


@pytest.fixture
def natron(capfd, monkeypatch, tmp_path):
    """Runs a command in this process, from the test's folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("natron.cli.subjects.setup_logging", lambda *args, **kwargs: None)

    def run(*words):
        capfd.readouterr()
        return Said(main([*map(str, words)]), *capfd.readouterr())

    return run


@pytest.fixture
def check(natron, sandbox):
    return lambda *words: natron("check", "-c", sandbox.config_dir, "--out=json", *words)


@pytest.fixture
def explain(natron, sandbox):
    return lambda *words: natron("explain", "-c", sandbox.config_dir, *words)


@pytest.fixture
def marked():
    """What `found` should give for a text whose faulty lines end in `#! RULE`."""

    def findings(file, text):
        lines = enumerate(text.split("\n"), 1)
        return [(line.partition("#! ")[2], f"{file}:{number}") for number, line in lines if "#! " in line]

    return findings
