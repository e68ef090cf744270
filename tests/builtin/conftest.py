import os
import stat

import pytest

from tests.support.chroot import DebianRoot
from tests.support.web import running_web


@pytest.fixture
def tree(sandbox):
    """What is under the work folder: by path, a file's bytes, a link's `-> target`, or None for a folder."""

    def look(modes=False):
        found = {}
        for path in sorted(sandbox.work.rglob("*")):
            what = f"-> {os.readlink(path)}" if path.is_symlink() else None if path.is_dir() else path.read_bytes()
            found[str(path.relative_to(sandbox.work))] = (what, stat.S_IMODE(path.lstat().st_mode)) if modes else what
        return found

    return look


@pytest.fixture
def given_files(sandbox):
    """Lay out the work folder from the form that `tree` gives."""

    def lay_out(files):
        for name, what in files.items():
            path = sandbox.work / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if what is None:
                path.mkdir()
            elif isinstance(what, str):
                path.symlink_to(what.removeprefix("-> "))
            else:
                path.write_bytes(what)

    return lay_out


@pytest.fixture
def converge(sandbox, tree):
    """Check that a dry run alters nothing, a real run succeeds and a second has nothing to do. Gives the result."""

    def run(function, name="f", **arguments):
        arguments = {
            key: value.replace("@WORK@", str(sandbox.work)) if isinstance(value, str) else value
            for key, value in arguments.items()
        }
        before, path = tree(modes=True), sandbox.work / name
        dry = sandbox.state(function, path, test=True, **arguments)
        assert (dry["result"], tree(modes=True)) == (None, before), dry["comment"]
        real = sandbox.state(function, path, **arguments)
        assert (real["result"], bool(real["changes"])) == (True, True), real["comment"]
        after = tree(modes=True)
        again = sandbox.state(function, path, **arguments)
        assert (again["result"], again["changes"], tree(modes=True)) == (True, {}, after), again["comment"]
        return real

    return run


@pytest.fixture
def web(sandbox, tmp_path):
    with running_web(tmp_path) as server:
        sandbox.configure(ca_bundle=server.ca_bundle)
        yield server


PACKAGES = ("cron", "git", "openssh-server", "openssh-client", "locales", "tzdata", "mount", "python3-venv", "ruby")


@pytest.fixture(scope="module")
def root():
    """One package layer serves most files. The root has no tool that could reach the kernel or the clock."""
    with DebianRoot(*PACKAGES) as root:
        root.sh("useradd -m ann")
        yield root
