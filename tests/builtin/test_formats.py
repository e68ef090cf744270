"""Edits to system files keep what they are not about, and a second edit finds nothing to do."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.aliases.table import read_aliases, with_alias
from natron.builtin.cron.crontab import MARKER, Crontab, Job
from natron.builtin.hosts.table import HostsFile
from natron.builtin.mount.fstab import Entry, Fstab, parse_mountinfo
from natron.builtin.sysctl.conf import is_shown_as, with_setting
from natron.host.assignments import read_assignments, with_assignment

WORD = st.text("abcxyz019", min_size=1, max_size=6)


def files(*lines):
    """Files made of these lines and of comments, with either line end and perhaps a byte order mark."""
    line = st.sampled_from([*lines, b"", b"# caf\xe9", b"  # indented"])
    return st.builds(
        lambda mark, body, end: mark + b"".join(each + end for each in body),
        st.sampled_from([b"", b"\xef\xbb\xbf"]),
        st.lists(line, max_size=6),
        st.sampled_from([b"\n", b"\r\n"]),
    )


@given(files(b"UUID=1  /  ext4  defaults 0 1", b"/swap none swap sw"), st.text("ab #\\\t\n0é", min_size=1, max_size=6))
def test_fstab(before, folder):
    entry = Entry(folder, f"/mnt/{folder}", "ext4")
    outcome, after = Fstab(before).with_entry(entry)
    assert outcome == "new" and entry in Fstab(after).entries.values()
    assert Fstab(after).with_entry(entry) == ("present", after)
    assert Fstab(after).without(entry.name, None) == before


def test_a_changed_fstab_entry_keeps_its_spacing_and_comment():
    table = Fstab(b"/dev/a   /data/   ext4  ro # archive\r\n")
    assert table.with_entry(Entry("/dev/b", "/data", "xfs")) == (
        "change",
        b"/dev/b   /data   xfs  defaults\t0\t0 # archive\r\n",
    )


def test_the_topmost_mount_counts():
    line = "36 35 98:0 / /my\\040disk rw,noatime shared:1 - {} /dev/sda1 rw,errors=continue\n".format
    assert parse_mountinfo(line("ext3") + line("xfs"))["/my disk"].fstype == "xfs"


@given(
    files(b"127.0.0.1  localhost # loop", b"192.0.2.1\tGateway"), WORD, st.sampled_from(["192.0.2.1", "2001:db8::1"])
)
def test_hosts(before, name, address):
    (hosts := HostsFile(before)).add(address, name)
    hosts = HostsFile(hosts.render())
    assert name in hosts.names(address)
    hosts.remove(address, name)
    assert hosts.render() == before


@given(files(b"Root: ann,", b"Ops:   bob # on call"), WORD, WORD)
def test_aliases(before, alias, target):
    after = with_alias(before, alias, target)
    assert read_aliases(after) == read_aliases(before) | {alias: target}
    assert with_alias(after, alias, None) == before


@given(files(b"vm.a = 1", b"vm.b=2 # two"), WORD)
def test_assignments(before, value):
    after = with_assignment(before, "vm.b", value)
    assert read_assignments(after) == read_assignments(before) | {"vm.b": value}
    assert with_assignment(after, "vm.b", value) == after and after.count(b"#") == before.count(b"#")


@given(st.lists(st.sampled_from(["# note", "", "A=1", "@daily Own", MARKER])), st.dictionaries(WORD, WORD, max_size=3))
def test_crontabs(lines, jobs):
    tab = Crontab(before := "".join(f"{line}\n" for line in lines))
    wanted = [Job(("0", "*", "*", "*", "*"), f"run {cmd}", name) for name, cmd in jobs.items()]
    assert [tab.set_job(job) for job in wanted] == ["new"] * len(wanted)
    assert [Crontab(tab.text).set_job(job) for job in wanted] == ["present"] * len(wanted)
    assert tab.text.startswith(before)


def test_a_job_that_was_commented_out_by_hand_is_no_part_of_the_next():
    paused = f"{MARKER}\n# SALT_CRON_IDENTIFIER:a\n#0 3 * * * one\n# 5 4 * * * two\n"
    tab = Crontab(f"{paused}# SALT_CRON_IDENTIFIER:b\n# Ask Ann\n@daily three\n")
    assert not tab.matching("one", "a")
    assert tab.set_job(Job(("@weekly",), "three", "b")) == "updated" and tab.text.endswith("Ann\n@weekly three\n")
    tab.remove(tab.matching("three", "b"))
    assert tab.text == paused


def test_an_alias_has_no_case_and_may_go_on_after_a_backslash():
    assert with_alias(b"Root: a, \\\nb\nops: c\nroot: d\n", "root", "e") == b"root: e\nops: c\n"


def test_a_quoted_value_may_hold_a_comment_mark():
    assert with_assignment(b'A="x # y" # z\nB= # none\n', "A", "1") == b"A=1 # z\nB= # none\n"


@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        (b"-kernel/a = 1 # one\n", "2", b"-kernel/a = 2 # one\n"),
        (b"kernel.a = 1 # one\n", "core", b"kernel.a = core\n"),
        (b"kernel.a = core # text\n", "core", b"kernel.a = core\n"),
        (b";kernel.a = 1\rb = 1\r", '"x" #y', b';kernel.a = 1\nb = 1\nkernel.a = "x" #y\n'),
    ],
)
def test_sysctl_files_have_no_quotes_and_no_comments_after_text(old, value, new):
    assert with_setting(old, "kernel.a", value) == new and with_setting(new, "kernel.a", value) is None


def test_a_value_that_the_kernel_respells_is_no_change():
    assert is_shown_as("0x10", "16") and is_shown_as("3", "3\t4") and is_shown_as("81,80", "80-81")
    assert not is_shown_as("010", "10") and not is_shown_as("80", "80,81") and not is_shown_as("", "1")


def test_on_freebsd_every_fstab_entry_says_whether_it_is_writable(monkeypatch):
    monkeypatch.setattr("sys.platform", "freebsd14")
    asked = [("ufs", "defaults"), ("ufs", "noatime"), ("ufs", "noatime,ro"), ("swap", "defaults")]
    assert [Entry.given("/dev/a", "/a", *each).opts for each in asked] == ["rw", "rw,noatime", "noatime,ro", "sw"]


def test_a_new_mount_point_goes_before_those_inside_it():
    _, data = Fstab(b"a / x\n# Data\nb /srv/data x\n").with_entry(Entry("c", "/srv", "x"))
    assert data == b"a / x\nc\t/srv\tx\tdefaults\t0\t0\n# Data\nb /srv/data x\n"


def test_relabelling_against_a_stand_in(sandbox, monkeypatch):
    script = """
        #!/bin/sh
        test -e @WORK@/done && exit
        echo "Would relabel @WORK@/a b from system_u:object_r:var_t:s0 to system_u:object_r:etc_t:s0"
        case "$*" in *" -n "*) ;; *) touch @WORK@/done; esac
    """
    sandbox.write("bin/restorecon", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(sandbox.root / "bin"), prepend=":")
    results = [
        sandbox.state("selinux.fcontext_policy_applied", sandbox.work, test=test) for test in (True, False, False)
    ]
    changes = {f"{sandbox.work}/a b": {"old": {"sel_type": "var_t"}, "new": {"sel_type": "etc_t"}}}
    assert [(each["result"], each["changes"]) for each in results] == [(None, changes), (True, changes), (True, {})]


def test_selinux_booleans_against_stand_ins(sandbox, monkeypatch):
    listing = "SELinux boolean    State  Default Description\n\nhttpd_can_sendmail   (on   ,  off)  Allow mail"
    sandbox.write("bin/semanage", f"#!/bin/sh\necho '{listing}'".encode()).chmod(0o755)
    sandbox.write("bin/setsebool", '#!/bin/sh\necho "$@" >@WORK@/call').chmod(0o755)
    monkeypatch.setenv("PATH", str(sandbox.root / "bin"), prepend=":")
    assert sandbox.state("selinux.boolean", "httpd_can_sendmail", value=True)["changes"] == {}
    result = sandbox.state("selinux.boolean", "httpd_can_sendmail", value=True, persist=True)
    assert result["changes"] == {"Default": {"old": "off", "new": "on"}}
    assert (sandbox.work / "call").read_text() == "-P httpd_can_sendmail=on\n"
