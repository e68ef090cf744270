import json
import os

import pytest

from natron.grains.core import CoreGrains
from natron.grains.distribution import bsd_release, linux_release

RELEASES = {
    'ID=debian|NAME="Debian GNU/Linux"|VERSION_ID="12"': ("Debian", "Debian", "Debian-12", 12),
    'ID=ubuntu|NAME="Ubuntu"|ID_LIKE=debian|VERSION_ID="24.04"': ("Ubuntu", "Debian", "Ubuntu-24.04", 24),
    'ID="rocky"|NAME="Rocky Linux"|ID_LIKE="rhel centos"|VERSION_ID="9.4"': ("Rocky", "RedHat", "Rocky Linux-9", 9),
    'ID="opensuse-leap"|NAME="openSUSE Leap"|ID_LIKE="suse"|VERSION_ID="15.6"': ("SUSE", "Suse", "Leap-15", 15),
    'ID=arch|NAME="Arch Linux"': ("Arch", "Arch", None, None),
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("text", "expected"), RELEASES.items())
def test_distributions_have_salts_spellings(text, expected, line_end):
    facts = linux_release(text.replace("|", line_end))
    assert tuple(map(facts.get, ("os", "os_family", "osfinger", "osmajorrelease"))) == expected


def test_freebsd():
    assert bsd_release("FreeBSD", "14.1-RELEASE-p5")["osrelease_info"] == [14, 1]


def test_this_machine(sandbox):
    grains = json.loads(json.dumps(sandbox.call("grains.items")))
    assert (grains["id"], grains["kernel"], grains["saltversioninfo"][0]) == ("sandbox", os.uname().sysname, 3008)
    assert "127.0.0.1" in grains["ipv4"]
    assert grains["mem_total"] > 0


def test_every_grain_can_be_found_without_collecting_the_others(sandbox):
    core = CoreGrains(sandbox.context().opts)
    assert [key for group in core.groups() for key in core.collect(group) if core.group_of(key) != group] == []


def test_the_config_beats_the_file_which_beats_custom_and_core_grains(sandbox):
    sandbox.write("states/_grains/own.py", "def own():\n    return dict(a='custom', b='custom', kernel='custom')\n")
    sandbox.call("saltutil.sync_all")
    sandbox.write("conf/grains", "a: file\nb: file\n")
    sandbox.configure(grains={"a": "config"})
    assert sandbox.call("grains.item", "a", "b", "kernel") == {"a": "config", "b": "file", "kernel": "custom"}


def test_edits_last(sandbox):
    sandbox.call("grains.set", "site:rack", 4)
    sandbox.call("grains.append", "roles", ["web", "db"])
    sandbox.call("grains.remove", "roles", "web")
    sandbox.call("grains.setval", "gone", 1)
    sandbox.call("grains.delkey", "gone")
    assert sandbox.call("grains.item", "site", "roles", "gone") == {"site": {"rack": 4}, "roles": ["db"], "gone": ""}


def test_a_broken_grains_file_is_named_and_not_overwritten(sandbox):
    path = sandbox.write("conf/grains", "a: 1\nb: c: d\n")
    assert f"{path}:2" in sandbox.run("grains.setval", "x", 1).value
    assert path.read_text() == "a: 1\nb: c: d\n"


@pytest.mark.parametrize(
    ("function", "arguments", "after"),
    [
        ("grains.present", {"value": 2, "force": True}, 2),
        ("grains.list_present", {"value": [1, 2]}, [1, 2]),
        ("grains.list_absent", {"value": 1}, []),
        ("grains.append", {"value": 2}, [1, 2]),
        ("grains.absent", {"force": True}, None),
    ],
)
def test_states_converge(sandbox, function, arguments, after):
    sandbox.write("conf/grains", "k: [1]\n")
    runs = [sandbox.state(function, "k", test=test, **arguments) for test in (True, False, False)]
    assert [(run["result"], bool(run["changes"])) for run in runs] == [(None, True), (True, True), (True, False)]
    assert sandbox.call("grains.get", "k") == after


@pytest.mark.parametrize(
    ("lookup", "options", "chosen"),
    [
        ({"Deb*": 1, "default": 2}, {}, 1),
        ({"Arch": 1, "default": 2}, {}, 2),
        ({"Arch": 1}, {}, None),
        ({"db": 1, "web": 2}, {"grain": "roles"}, 2),
        ({"all": {"a": 1, "b": 1}, "Debian": {"b": 2}}, {"base": "all", "merge": {"c": 3}}, {"a": 1, "b": 2, "c": 3}),
    ],
)
def test_filter_by(sandbox, lookup, options, chosen):
    sandbox.configure(grains={"os_family": "Debian", "roles": ["web", "db"]})
    assert sandbox.call("grains.filter_by", lookup, **options) == chosen


def test_an_edit_keeps_what_another_job_wrote_since_this_one_began(sandbox):
    early = sandbox.context()
    assert "roles" not in early.grains
    sandbox.call("grains.append", "roles", "web")
    early.call("grains.append", "roles", "db")
    assert sandbox.call("grains.get", "roles") == ["web", "db"]


def test_a_dry_run_sees_the_grains_that_earlier_states_would_set(sandbox):
    sls = "a: {grains.present: [name: roles, value: [web]]}\nb: {grains.append: [name: roles, value: web]}"
    assert [result["result"] for result in sandbox.apply(sls, test=True).values()] == [None, True]
