"""Power and the clock against stand-ins, and the name of a throwaway root."""

import re
import time

import pytest

pytestmark = pytest.mark.system


@pytest.mark.parametrize(
    ("call", "command"),
    [
        (("system.reboot",), "shutdown -r now"),
        (("system.reboot", 5), "shutdown -r +5"),
        (("system.shutdown", "23:30"), "shutdown -h 23:30"),
        (("system.halt",), "halt"),
        (("system.poweroff",), "poweroff"),
        (("system.init", 3), "init 3"),
        (("system.has_settable_hwclock",), "hwclock --test --systohc"),
        (("system.set_system_date_time", 2030, 1, 31, 23, 0, 5, "-0130"), "date -u 020100302030.05"),
    ],
)
def test_power_and_clock_commands(lan, call, command):
    lan.write("/tmp/ran", "")
    lan.call(*call)
    assert lan.read("/tmp/ran").splitlines()[0] == command


def test_the_name_and_description(lan):
    lan.write("/etc/machine-info", b"# ours\r\nPRETTY_HOSTNAME=old\r\nCHASSIS=vm")
    lan.call("system.set_computer_desc", 'The "shop\'s" $HOME')
    assert (
        lan.call("system.get_computer_desc")
        == lan.sh(". /etc/machine-info; echo $PRETTY_HOSTNAME")
        == 'The "shop\'s" $HOME'
    )
    assert lan.read("/etc/machine-info").endswith("\r\nCHASSIS=vm")
    lan.sh("echo 127.0.1.1 $(hostname) > /etc/hosts")
    lan.call("system.set_computer_name", "renamed")
    assert lan.sh("hostname; cat /etc/hostname; grep 127.0.1.1 /etc/hosts").split() == ["renamed"] * 2 + [
        "127.0.1.1",
        "renamed",
    ]
    assert lan.call("system.get_computer_name") == "renamed"


@pytest.mark.parametrize(
    ("call", "pattern"),
    [
        (("system.set_system_date", "01/31/2030", "+0000"), r"date -u 0131\d{4}2030\.\d\d"),
        (("system.set_system_time", "2:30 PM", "+0100"), r"date -u \d{4}1330\d{4}\.00"),
    ],
)
def test_setting_a_part_of_the_clock(lan, call, pattern):
    lan.write("/tmp/ran", "")
    assert lan.call(*call) is True
    first, *_, last = lan.read("/tmp/ran").splitlines()
    assert re.fullmatch(pattern, first) and last == "hwclock --systohc"


@pytest.mark.parametrize(
    ("function", "form"),
    [("system.get_system_date", "%a %m/%d/%Y"), ("system.get_system_date_time", "%Y-%m-%d %H:%M:%S")],
)
def test_the_clock_is_read_at_an_offset(sandbox, function, form):
    before, answer, after = int(time.time()), sandbox.call(function, "-1130"), int(time.time())
    assert answer in {time.strftime(form, time.gmtime(at - 11.5 * 3600)) for at in range(before, after + 1)}
