"""A name that a published extension has is answered with the command that installs it."""

import pytest

from natron.data.published import extension_with, install_command
from natron.errors import UnknownFunctionError


def test_a_function_a_state_and_a_pillar_give_the_command(sandbox):
    with pytest.raises(UnknownFunctionError, match=r"saltext-zfs\. Install that with: natron extension install zfs$"):
        sandbox.call("zpool.list")
    assert "natron extension install acme" in sandbox.state("acme.cert", "example.org")["comment"]
    sandbox.configure(ext_pillar=[{"consul": "site"}])
    assert "natron extension install consul" in str(sandbox.call("pillar.items")["_errors"])


def test_the_command_comes_before_a_guess_at_a_slip(sandbox):
    sandbox.write("states/_modules/zpools.py", "def mine():\n    return 1")
    sandbox.call("saltutil.sync_all")
    with pytest.raises(UnknownFunctionError, match="natron extension install zfs"):
        sandbox.call("zpool.list")


def test_only_names_that_the_extension_has_are_promised():
    assert [extension_with("states", name) for name in ("acme", "acme.cert", "acme.certs")] == ["acme", "acme", None]


def test_one_command_serves_several():
    command = install_command(["zfs", "acme", "zfs", "sqs-events"], on_master=True)
    assert command == "natron extension install --on-master acme saltext-sqs-events zfs"
