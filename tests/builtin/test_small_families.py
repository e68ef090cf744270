"""temp, netaddress, salt_version, minion, pkg_resource, keyboard, smbios and tuned."""

import os

import pytest

from natron.errors import NatronError


def test_temporary_files_are_private(sandbox):
    folder = sandbox.call("temp.dir", parent=str(sandbox.work))
    path = sandbox.call("temp.file", ".pem", "key", folder)
    assert path.startswith(f"{folder}/key") and path.endswith(".pem")
    assert [os.stat(each).st_mode & 0o777 for each in (folder, path)] == [0o700, 0o600]
    with pytest.raises(NatronError, match="Cannot make anything in"):
        sandbox.call("temp.file", parent=f"{folder}/none")


@pytest.mark.parametrize(
    ("function", "argument", "answer"),
    [
        ("netaddress.list_cidr_ips", "192.0.2.5/30", ["192.0.2.4", "192.0.2.5", "192.0.2.6", "192.0.2.7"]),
        ("netaddress.list_cidr_ips", "2001:db8::1/127", ["2001:db8::", "2001:db8::1"]),
        ("netaddress.list_cidr_ips_ipv6", "192.0.2.5", ["::ffff:192.0.2.5"]),
        ("netaddress.cidr_netmask", "192.0.2.5/20", "255.255.240.0"),
        ("netaddress.cidr_broadcast", "192.0.2.5/20", "192.0.15.255"),
        ("netaddress.cidr_broadcast", "192.0.2.5/31", None),
        ("salt_version.get_release_number", "Fluorine", "2019.2"),
        ("salt_version.get_release_number", "Iron", "3016"),
        ("salt_version.equal", "argon", True),
        ("salt_version.greater_than", "Sodium", True),
        ("salt_version.greater_than", "3005", False),
        ("salt_version.less_than", "Oxygen", False),
        ("salt_version.less_than", "Potassium", True),
    ],
)
def test_answers(sandbox, function, argument, answer):
    assert sandbox.call(function, argument) == answer


def test_a_network_too_large_to_list_is_refused(sandbox):
    with pytest.raises(NatronError, match="too many"):
        sandbox.call("netaddress.list_cidr_ips", "2001:db8::/64")


def test_the_minion_restarts_its_own_service(sandbox):
    sandbox.write("states/_modules/service.py", "def restart(name):\n    return name == __pillar__['unit']")
    sandbox.call("saltutil.sync_modules")
    sandbox.set_pillar({"unit": "natron-minion"})
    assert sandbox.call("minion.restart")["retcode"] == 0
    sandbox.set_pillar({"unit": "another"})
    with pytest.raises(NatronError, match="did not restart"):
        sandbox.call("minion.restart")


@pytest.mark.system
def test_the_keyboard_layout_is_where_each_system_reads_it(root):
    root.write("/etc/default/keyboard", 'XKBMODEL="pc105"\nXKBLAYOUT="us"\n')
    assert root.call("keyboard.set_sys", "de,fr") == root.call("keyboard.get_sys") == "de,fr"
    assert root.read("/etc/default/keyboard") == 'XKBMODEL="pc105"\nXKBLAYOUT="de,fr"\n'
    assert "not the name" in root.failure("keyboard.system", "$(us)")
    root.configure(grains={"os_family": "Arch"})
    result = root.state("keyboard.system", "us")
    root.configure(grains={})
    assert result["result"] and root.read("/etc/vconsole.conf") == 'KEYMAP="us"\n'


@pytest.mark.system
def test_versions_of_packages_under_the_older_names(root):
    assert root.call("pkg_resource.version", "dpkg") == root.sh("dpkg-query -Wf '${Version}' dpkg")
    answers = [root.call("pkg_resource.version_compare", "1.0~rc1", each, "1.0") for each in ("<", "!=", ">=")]
    assert answers == [True, True, False] and root.call("pkg_resource.version_compare", "2:1", "==", "1", True)


@pytest.fixture
def stand_in(sandbox, monkeypatch):
    """Put a script in the place of a program that reads the firmware or tunes the kernel."""
    monkeypatch.setenv("PATH", f"{sandbox.work}:{os.environ['PATH']}")
    return lambda name, script: sandbox.write(f"work/{name}", f"#!/bin/sh\ncd {sandbox.work}\n{script}").chmod(0o755)


def test_a_placeholder_in_the_firmware_is_no_value(sandbox, stand_in):
    stand_in("dmidecode", 'echo "# A note"; [ $1 = --string=bios-vendor ] && echo Acme || echo To Be Filled By O.E.M.')
    assert [sandbox.call("smbios.get", each) for each in ("bios-vendor", "system-version")] == ["Acme", None]
    assert sandbox.call("smbios.get", "system-version", clean=False) == "To Be Filled By O.E.M."


TUNED = """
case $1 in
    list) printf 'Available profiles:\\n- balanced    - General\\n- powersave\\n'; exit 1;;
    profile) echo $2 > chosen;;
    off) rm chosen;;
    active) [ -e chosen ] || { echo No current active profile.; exit 1; }
            [ -e stopped ] && echo Preset profile: $(cat chosen) || echo Current active profile: $(cat chosen);;
esac
"""


def test_a_tuning_profile_counts_only_while_it_is_in_effect(sandbox, stand_in):
    stand_in("tuned-adm", TUNED)
    assert sandbox.call("tuned.list") == ["balanced", "powersave"]
    assert sandbox.state("tuned.profile", "balanced")["changes"] == {"old": "none", "new": "balanced"}
    assert sandbox.state("tuned.profile", "balanced")["changes"] == {}
    assert sandbox.state("tuned.off", "all")["result"] and sandbox.call("tuned.active") == "none"
    assert sandbox.call("journal.undo", "last") and sandbox.call("tuned.active") == "balanced"
    sandbox.write("work/stopped", "")
    assert sandbox.state("tuned.profile", "balanced")["result"] is False
