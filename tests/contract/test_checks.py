"""The states that check or wait, and those of processes, the keyboard and SQLite."""

import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system

SQL = f"{DebianRoot.python} -Sc \"import sqlite3; c = sqlite3.connect('/srv/db'); %s\""
TABLE = "rm -f /srv/db; " + SQL % "c.executescript('CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 2)')"


def sqlite(function, name, irreversible="", label="", **arguments):
    shown_by = SQL % "print(*c.iterdump())"
    return Example(function, name, {"db": "/srv/db", **arguments}, TABLE, shown_by, irreversible, label=label)


EXAMPLES = [
    Example("keyboard.system", "se", {}, "echo XKBLAYOUT=us >/etc/default/keyboard", "cat /etc/default/keyboard"),
    Example("loop.until", "test.ping", {"condition": "m_ret"}, idle=True),
    Example("loop.until_no_eval", "test.ping", {"expected": True}, idle=True),
    Example("status.loadavg", "1-min", {"minimum": 0}, idle=True),
    Example("status.process", "sleep 98", setup="sleep 98 >/dev/null 2>&1 &", idle=True),
    Example(
        "process.absent", "sleep 99", {}, "sleep 99 >/dev/null 2>&1 &", "pgrep -xf 'sleep 99' || true", "has ended"
    ),
    sqlite("sqlite3.table_present", "new", schema=["a TEXT"]),
    sqlite("sqlite3.table_absent", "t", "no copy"),
    sqlite("sqlite3.row_present", "row", table="t", where_sql="a = 3", data={"a": 3}),
    sqlite("sqlite3.row_present", "row", label="updated", table="t", where_sql="a = 1", data={"b": "x"}, update=True),
    sqlite("sqlite3.row_absent", "row", table="t", where_sql="a = 1"),
]
CANNOT_RUN = {
    **dict.fromkeys(("tuned.profile", "tuned.off"), "TuneD would tune the kernel that all tests share"),
    "smtp.send_msg": "It needs a server; tests/builtin/test_smtp.py has it",
    "firewall.check": "It needs a listener; tests/builtin/test_checks.py has it",
    "slack.post_message": "It needs a server; tests/builtin/test_slack.py has it",
}


@pytest.fixture(scope="module")
def root():
    with DebianRoot() as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
