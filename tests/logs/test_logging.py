import json
import logging
import socket

import pytest

from natron.config.load import load_config
from natron.logs import mask_in_logs, setup_logging

log = logging.getLogger("natron.example")


@pytest.fixture
def start(tmp_path):
    def start(**settings):
        defaults = {"root_dir": str(tmp_path), "log_file": "/log", "log_fmt_logfile": "%(levelname)s %(message)s"}
        setup_logging(load_config("master", str(tmp_path), defaults | settings))
        return tmp_path / "log"

    return start


def test_console_and_file_have_their_own_levels(start, capsys):
    file = start(log_level="error", log_level_logfile="trace")
    log.trace("fine")
    log.error("bad")
    assert capsys.readouterr().err == "[ERROR   ] bad\n"
    assert file.read_text() == "TRACE fine\nERROR bad\n"


def test_interleaved_repeats_become_counts_when_their_window_ends(start):
    file = start()
    for _ in range(50):
        log.error("down: %s", "a")
        log.error("down: %s", "b")
    later = log.makeRecord(log.name, logging.ERROR, "", 0, "down: a", None, None)
    later.created += 61
    log.handle(later)
    assert [line.removeprefix("ERROR down: ") for line in file.read_text().splitlines()] == [
        *("a", "b", "a (49 more times)", "b (49 more times)", "a")
    ]


def test_a_moved_log_is_started_afresh(start):
    file = start()
    log.error("one")
    file.rename(f"{file}.old")
    log.error("two")
    assert file.read_text() == "ERROR two\n"


def test_rotation_by_size_keeps_the_newest(start, tmp_path):
    start(log_rotate_max_bytes=1, log_rotate_backup_count=2)
    for word in "abc":
        log.error(word)
    assert {path.name: path.read_text() for path in tmp_path.glob("log*")} == {
        "log.1": "ERROR c\n",
        "log.2": "ERROR b\n",
    }


@pytest.mark.parametrize("layout", ["text", "json"])
def test_secrets_are_masked_in_messages_urls_and_tracebacks(start, layout):
    file = start(log_format=layout)
    mask_in_logs([secret := 'planted"secret'])
    log.error("got %s from https://git:hunter2@example.test", secret, exc_info=ValueError(secret))
    text = file.read_text()
    assert "planted" not in text and "hunter2" not in text and "ValueError" in text
    assert layout == "text" or json.loads(text)["message"] == "got ********** from https://git:**********@example.test"


def test_a_message_cannot_pose_as_another_record(start):
    file = start()
    log.error("a\nERROR b\x1b[2J")
    assert file.read_text() == "ERROR a\n    ERROR b?[2J\n"


def test_an_unwritable_log_is_reported_once(start, capsys):
    start().mkdir()
    log.error("one")
    log.error("two")
    assert capsys.readouterr().err.count("Cannot write the log") == 1


def test_syslog(start):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(30)
        start(log_file=f"udp://127.0.0.1:{server.getsockname()[1]}/LOG_DAEMON")
        log.error("hello")
        assert server.recv(100) == b"<27>ERROR hello\0"
