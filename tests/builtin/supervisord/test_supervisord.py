import pytest

from natron.errors import CommandError
from tests.support.servers import server, start_supervisor

pytestmark = [pytest.mark.system, pytest.mark.platforms]


@pytest.fixture(scope="module")
def root():
    with server() as root:
        assert "not running" in root.failure("supervisord.dead", "busy")
        start_supervisor(root)
        yield root


def test_a_new_program_is_added_and_undo_takes_it_away(root):
    root.write("/etc/supervisor/conf.d/new.conf", "[program:new]\ncommand=sleep 999\nstartsecs=0\n")
    assert root.state("supervisord.running", "new")["changes"]
    assert root.call("supervisord.status", "new")["new"]["state"] == "RUNNING"
    assert root.call("journal.undo", "last")["status"] == "undone"  # By supervisord.withdraw.
    assert not root.call("supervisord.status_bool", "new")


def test_a_program_that_dies_as_it_starts_is_a_failure(root):
    root.write("/etc/supervisor/conf.d/bad.conf", "[program:bad]\ncommand=false\nstartretries=0\n")
    assert "bad" in root.failure("supervisord.running", "bad")


def test_a_group_is_stopped_and_started(root):
    assert root.state("supervisord.dead", "worker:")["changes"]
    assert root.call("supervisord.status_raw", "worker:").count("STOPPED") == 2
    assert root.call("supervisord.start", "worker:") == "worker:w0: started\nworker:w1: started"
    with pytest.raises(CommandError, match="no such process"):
        root.call("supervisord.custom", "stop absent")
