import pytest

from tests.support.servers import server

pytestmark = [pytest.mark.system, pytest.mark.platforms]


@pytest.fixture(scope="module")
def root():
    with server() as root:
        yield root


@pytest.fixture(autouse=True)
def origin(root):
    root.sh("rm -rf /srv/*; mkdir -p /srv/origin/sub; cd /srv/origin; echo a > sub/a; echo b > b.log; echo c > 'c\nd'")


@pytest.mark.parametrize("more", [[], ["-pq"], ["--quiet", "-ii", "-f", "- not-quite"]])
def test_a_new_folder_is_filled_and_undone(root, more):
    arguments = {"source": "/srv/origin/", "prepare": True, "exclude": "*.log", "additional_opts": more}
    result = root.check_converges(
        ("rsync.synchronized", "/srv/deep/copy", arguments), holds="test -f /srv/deep/copy/sub/a"
    )
    assert "sub/a" in result["changes"]["copied"] and not root.succeeds("test -e /srv/deep/copy/b.log")
    assert root.call("journal.undo", "last")["status"] == "undone"
    assert root.sh("ls /srv") == "origin"


def test_one_file_is_replaced_and_put_back(root):
    root.write("/srv/file", "older\n")
    root.check_converges(
        ("rsync.synchronized", "/srv/file", {"source": "/srv/origin/b.log"}), holds="grep -x b /srv/file"
    )
    root.call("journal.undo", "last")
    assert root.read("/srv/file") == "older\n"


def test_nothing_is_copied_from_or_to_what_is_not_there(root):
    assert "not found" in root.failure("rsync.synchronized", "/srv/copy", source="/srv/origin/")
    assert "does not exist" in root.failure("rsync.synchronized", "/srv/origin", source="/srv/typo/", delete=True)
    with root.unaltered():
        result = root.state("rsync.synchronized", "/srv/copy", source="/srv/origin/", prepare=True, dryrun=True)
    assert "Only a trial" in result["comment"]


def test_an_option_that_reaches_further_cannot_be_undone(root):
    root.state("rsync.synchronized", "/srv", source="/srv/origin/sub/", additional_opts=["--remove-source-files"])
    assert root.call("journal.undo", "last")["status"] != "undone"
    assert root.read("/srv/a") == "a\n"


def test_functions(root):
    assert "origin/sub/a" in root.call("rsync.rsync", "/srv/origin", "/srv/copy")["stdout"]
    assert root.call("rsync.version").startswith("3.")
    assert root.call("rsync.config", "/srv/copy/origin/sub/a") == "a\n"
