"""temp, netaddress, salt_version and minion."""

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
