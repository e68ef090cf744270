import pytest

from natron.errors import CommandError
from tests.support.servers import server

pytestmark = [pytest.mark.system, pytest.mark.platforms]


@pytest.fixture(scope="module")
def root():
    with server() as root:
        yield root


def test_jobs_are_found_by_what_they_have(root):
    [job] = root.call("at.at", "9:05 2099-03-04", "echo", "hello", tag="greet")["jobs"]
    assert job == {"job": 1, "date": "2099-03-04", "time": "09:05:00", "queue": "a", "user": "root", "tag": "greet"}
    root.sh("useradd ann")
    root.call("at.at", "now + 1 day", "true", runas="ann")
    assert root.call("at.atq", "greet") == root.call("at.jobcheck", hour="09", day=4, year=99) == {"jobs": [job]}
    assert root.call("at.atc", 1).endswith("echo hello")
    assert "'tga'" in root.failure("at.absent", "typo", tga="greet")
    assert root.state("at.absent", "hers", runas="ann")["changes"] == {"removed": ["2"]}
    root.call("journal.undo", "last")  # By at.requeue.
    assert [each["user"] for each in root.call("at.atq")["jobs"]] == ["root", "ann"]
    assert root.call("at.atrm", "all", "greet") == {"jobs": {"removed": ["1"], "tag": "greet"}}


def test_a_watched_change_runs_a_job_which_then_cannot_be_withdrawn(root):
    root.apply("""
        cause: test.succeed_with_changes
        touch /tmp/ran: {at.watch: [timespec: now, watch: [cause]]}
    """)
    root.sh("atd -s; until [ -e /tmp/ran ]; do sleep 0.05; done")
    with pytest.raises(CommandError, match="has run already"):
        root.call("at.withdraw", "touch /tmp/ran\n")


def test_a_bad_time_fails(root):
    assert "Garbled time" in root.failure("at.present", "true", timespec="someday")
