import subprocess

import pytest

from tests.support.sources import Repo


@pytest.fixture(autouse=True)
def _own_settings(tmp_path, monkeypatch):
    (tmp_path / "gitconfig").write_text(
        '[user]\nname = Test\nemail = test@example.org\n[protocol "file"]\nallow = always\n'
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))


@pytest.fixture
def origin(tmp_path):
    repo = Repo(tmp_path / "origin")
    repo.first = repo.commit({"app": "one"})
    return repo


@pytest.fixture
def target(sandbox):
    return sandbox.work / "app"


@pytest.fixture
def git(target):
    return lambda *args: subprocess.check_output(["git", "-C", target, *args], text=True).strip()
