"""Crontabs."""

import pytest

from natron.builtin.cron.crontab import MARKER
from natron.errors import CommandError


@pytest.mark.system
def test_the_functions_edit_what_crontab_lists(root):
    root.write("/tmp/tab", b"@daily own\r\n")
    assert root.call("cron.write_cron_file", "games", "/tmp/tab")
    assert root.call("cron.set_job", "games", 5, 3, "*", "*", "*", "backup", identifier="b") == "new"
    assert root.call("cron.set_special", "games", "@reboot", "up") == "new"
    assert root.call("cron.set_env", "games", "MAILTO", "ops") == "new"
    listed = f"@daily own\n{MARKER}\nMAILTO=ops\n# SALT_CRON_IDENTIFIER:b\n5 3 * * * backup\n@reboot up"
    assert root.sh("crontab -u games -l") == listed
    tab = root.call("cron.list_tab", "games")
    assert (tab["pre"], tab["env"]) == (["@daily own"], [{"name": "MAILTO", "value": "ops"}])
    assert (tab["crons"][0]["hour"], tab["special"][0]["spec"]) == ("3", "@reboot")
    assert root.call("cron.get_entry", "games", "b") == tab["crons"][0]
    assert root.call("cron.get_entry", "games", cmd="own") is root.call("cron.get_entry", "games", "x") is False
    assert root.call("cron.rm_job", "games", "backup", hour=4, identifier="b") == "absent"
    assert root.call("cron.rm_job", "games", "backup", hour=3, identifier="b") == "removed"
    assert root.call("cron.rm_special", "games", "up") == root.call("cron.rm_env", "games", "MAILTO") == "removed"
    with pytest.raises(CommandError, match="in the meantime"):
        root.call("cron.replace_tab", "games", "@weekly new\n", expected=listed)
    assert root.sh("crontab -u games -l") == f"@daily own\n{MARKER}"
    assert root.call("cron.replace_tab", "games", "@weekly new\n") and root.sh("crontab -u games -l") == "@weekly new"
