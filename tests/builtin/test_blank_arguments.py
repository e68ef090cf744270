"""An argument that a template left blank, or spelt in another way, must not come to mean something else."""

import pytest

from natron.builtin.ip.interface import parse_interface
from natron.errors import ArgumentError


@pytest.mark.parametrize(
    ("state", "arguments", "said"),
    [
        ("acl.list_present", {"acl_type": "user", "acl_names": [], "force": True}, "at least one"),
        ("apache.configfile", {"config": None}, "'config'"),
        ("at.absent", {"tag": None}, "every job"),
        ("nfs_export.present", {"clients": [{"hosts": [""]}]}, "cannot be empty"),
        ("nfs_export.present", {"clients": [{"hosts": [None]}]}, "cannot be empty"),
        ("openvswitch_port.present", {"bridge": "br0", "id": 7}, "'tunnel_type'"),
    ],
)
def test_a_blank_is_refused(sandbox, state, arguments, said):
    (path := sandbox.work / "file").write_text("kept\n")
    result = sandbox.state(state, str(path), **arguments)
    assert result["result"] is False and said in result["comment"] and path.read_text() == "kept\n"


@pytest.mark.parametrize("acl_type", ["user", "default:group"])
def test_an_empty_list_of_names_does_not_stand_for_the_owner(sandbox, acl_type):
    (path := sandbox.work / "share").mkdir(0o700)
    result = sandbox.state("acl.list_present", str(path), acl_type=acl_type, acl_names=[], perms="r")
    assert (result["result"], result["changes"], path.stat().st_mode & 0o777) == (True, {}, 0o700)


def test_rsync_takes_no_empty_source(sandbox):
    with pytest.raises(ArgumentError, match="cannot be empty"):
        sandbox.call("rsync.rsync", "", str(sandbox.work / "copy"))


def test_each_spelling_of_an_offload_switch_is_understood():
    link = parse_interface("eth0", "eth", True, {"rx": 1, "tx": "yes", "gro": "on", "tso": "no", "speed": 100}).link
    assert link == {"speed": "100", "rx": "on", "tx": "on", "tso": "off", "gro": "on"}
