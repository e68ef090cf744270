from pathlib import Path

import pytest

from natron.data.replacing import replacing
from natron.errors import CommandError

FILES = [
    ("data/store.json", ("data.update", "a", 1), "data.items", '{"version": 1, "data": {"a": 1}}'),
    ("requests/requests.json", None, "state.check_request", '{"version": 1, "requests": {"a": 1}}'),
]


@pytest.mark.parametrize(("name", "write", "read", "text"), FILES)
def test_a_stored_file_is_read_unless_it_is_damaged_or_newer(sandbox, name, write, read, text):
    path = Path(sandbox.context().state_path(*name.split("/")))
    assert sandbox.call(read) == {}
    if write:
        sandbox.call(*write)
        assert path.read_text() == text
    path.write_text(text)
    assert sandbox.call(read) == {"a": 1}
    for spoilt, cause in [(text.replace("1", "2", 1), "later Natron"), (text[:-1], "damaged"), ("[]", "damaged")]:
        path.write_text(spoilt)
        with pytest.raises(CommandError, match=cause):
            sandbox.call(read)
        assert path.read_text() == spoilt


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "kept"
    with replacing(str(path)) as file:
        file.write(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(str(path)) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(each.read_bytes(), each.stat().st_mode & 0o777) for each in tmp_path.iterdir()] == [(b"old", 0o600)]


def test_a_masterless_mine_keeps_its_format(sandbox):
    sandbox.call("mine.send", "up", mine_function="test.ping")
    assert Path(sandbox.context().state_path("mine.json")).read_text() == '{"version": 1, "entries": {"up": true}}'
    assert list(sandbox.call("mine.get", "*", "up").values()) == [True]
