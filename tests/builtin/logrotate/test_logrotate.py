import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from natron.errors import CommandError
from tests.support.servers import server

MAIN = "# Global\nweekly\nrotate 4\ninclude {}\n"
BLOCK = '/var/log/a.log\n"/var/log/b c.log" {\n\trotate 1\n\tnocompress\n'
BLOCK += "\tpostrotate\n\t\tf() { rotate 7\n}\n\tendscript\n}"


@pytest.fixture
def conf(sandbox):
    (folder := sandbox.work / "d").mkdir()
    (folder / "app").write_text(BLOCK)
    (folder / "app.dpkg-old").write_text("{{{")
    (path := sandbox.work / "logrotate.conf").write_text(MAIN.format(folder))
    return path


def test_included_blocks_are_read(sandbox, conf):
    shown = sandbox.call("logrotate.show_conf", str(conf))
    assert shown["include files"] == {"app": ["/var/log/a.log", "/var/log/b c.log"]}
    assert shown["/var/log/b c.log"] == {"rotate": 1, "nocompress": True, "postrotate": ["f() { rotate 7", "}"]}
    assert (shown["weekly"], shown["rotate"]) == (True, 4)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_an_edit_touches_one_directive(sandbox, conf, end):
    (app := sandbox.work / "d/app").write_bytes(BLOCK.replace("\n", end).encode())
    for arguments in [("/var/log/a.log", "compress", True), ("daily", True), ("maxage", 9), ("rotate", False)]:
        assert sandbox.call("logrotate.set", *arguments, conf_file=str(conf))
    assert app.read_bytes() == BLOCK.replace("nocompress", "compress").replace("\n", end).encode()
    assert conf.read_text() == f"# Global\ndaily\nmaxage 9\ninclude {sandbox.work}/d\n"


@pytest.mark.parametrize("log", ['"/var/log/b c.log"', '"/var/log/new one.log"', "/var/log/x.log  /var/log/y.log"])
def test_a_log_in_quotes_or_widely_spaced_gets_one_block(sandbox, conf, log):
    arguments = {"key": log, "value": "rotate", "setting": 3, "conf_file": str(conf)}
    assert [bool(sandbox.state("logrotate.set", "it", **arguments)["changes"]) for _ in range(2)] == [True, False]
    assert "b c.log" not in conf.read_text()


EDITS = st.tuples(
    st.sampled_from([None, "/var/log/a.log", "/var/log/new.log"]),
    st.sampled_from(["rotate", "compress", "nocompress", "create", "daily", "weekly"]),
    st.sampled_from([True, False, 0, 1, "0640 root adm"]),
)


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(EDITS)
def test_what_is_set_is_read_back_and_settles(sandbox, conf, edit):
    log, key, value = edit
    arguments = dict(zip(("key", "value", "setting"), edit if log else edit[1:], strict=False), conf_file=str(conf))
    assert sandbox.state("logrotate.set", "it", **arguments)["result"]
    assert sandbox.call("logrotate.get", *filter(None, (log, key)), conf_file=str(conf)) == value
    assert not sandbox.state("logrotate.set", "it", **arguments)["changes"]


def test_a_broken_file_is_named_with_its_line(sandbox, conf):
    conf.write_text("/var/log/a {\n  postrotate\n  true\n}\n")
    with pytest.raises(CommandError, match=r"logrotate\.conf:2: the script has no endscript"):
        sandbox.call("logrotate.set", "rotate", 2, conf_file=str(conf))


@pytest.mark.system
@pytest.mark.platforms
def test_logrotate_follows_the_edits():
    with server() as root:
        root.write("/var/log/app.log", "line\n")
        for setting in [("compress", True), ("rotate", 2), ("postrotate", "touch /tmp/rotated")]:
            root.call("logrotate.set", "/var/log/app.log", *setting)
        root.sh("logrotate --force /etc/logrotate.conf")
        assert root.succeeds("test -f /var/log/app.log.1.gz -a -f /tmp/rotated")


def test_a_script_that_indenting_would_break_is_refused(sandbox, conf):
    outcome = sandbox.run("logrotate.set", "/var/log/a.log", "postrotate", "cat <<END\nx\nEND", conf_file=str(conf))
    assert (outcome.error, "here-document" in outcome.value) == (True, True)
    assert (sandbox.work / "d/app").read_text() == BLOCK
