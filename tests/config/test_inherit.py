"""What Salt reads without being told to comes along with `inherit`."""

import msgspec
import pytest

from natron.config.places import in_config_folder


@pytest.fixture
def moved(sandbox):
    sandbox.write("salt/minion", "cachedir: /salt-cache\n")
    sandbox.configure(inherit=str(sandbox.root / "salt"))
    return sandbox


def test_salts_grains_serve_and_can_be_edited_without_writing_its_file(moved):
    salts = moved.write("salt/grains", text := "roles: [web]\nrack: 4\nsite: east\n")
    moved.call("grains.append", "roles", "db")
    moved.call("grains.delkey", "rack")
    assert salts.read_text() == text
    salts.write_text(text.replace("east", "west"))
    assert moved.call("grains.item", "roles", "rack", "site") == {"roles": ["web", "db"], "rack": "", "site": "west"}
    assert not [name for name in moved.call("grains.ls") if name.startswith("__")]


def test_salts_keyring_serves_unless_there_is_an_own_one(moved):
    for folder in ("salt", "conf"):
        (moved.root / folder / "gpgkeys").mkdir()
        assert in_config_folder(moved.context().opts, "gpgkeys") == str(moved.root / folder / "gpgkeys")


def test_salts_synced_modules_serve_until_the_first_sync(moved):
    moved.write("var/salt-cache/extmods/grains/old.py", "def tier():\n    return {'tier': 'gold'}\n")
    assert moved.call("grains.get", "tier") == "gold"
    moved.call("saltutil.sync_all")
    assert moved.call("grains.get", "tier") == ""
    assert (moved.root / "var/salt-cache/extmods/grains/old.py").exists()


def test_salts_data_store_comes_along(moved):
    moved.write("var/salt-cache/datastore", msgspec.msgpack.encode({"release": 41}))
    moved.call("data.update", "owner", "ann")
    assert moved.call("data.items") == {"release": 41, "owner": "ann"}
    assert moved.call("data.dump", {"k": 1}) and moved.call("data.items") == {"k": 1}
    assert moved.call("data.clear") and moved.call("data.items") == {}
