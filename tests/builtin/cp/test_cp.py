import base64
import gzip
import hashlib
from pathlib import Path

import pytest

from natron.errors import ArgumentError, Missing


@pytest.fixture(autouse=True)
def tree(sandbox):
    sandbox.write("states/d/a.txt", "a\n")
    sandbox.write("states/d/sub/b.conf", "b\n")
    sandbox.write("states/d/init.sls", "")
    sandbox.write("states/dx.j2", "{{ word }} {{ grains.id }}\n")
    (sandbox.root / "states/d/empty").mkdir()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (["cp.envs"], ["base"]),
        (["cp.list_states"], ["d"]),
        (["cp.list_master", "base", "/d/s"], ["d/sub/b.conf"]),
        (["cp.list_master_dirs"], ["d", "d/empty", "d/sub"]),
        (["cp.get_file_str", "salt://d/a.txt"], "a\n"),
        (["cp.get_file_str", "salt://no"], False),
        (["cp.get_url", "salt://d/a.txt", None], "a\n"),
        (["cp.get_file", "salt://no", "/nowhere"], ""),
        (["cp.cache_file", "salt://no"], False),
        (["cp.hash_file", "salt://d/a.txt"], {"hash_type": "sha256", "hsum": hashlib.sha256(b"a\n").hexdigest()}),
        (["cp.hash_file", "salt://no"], ""),
        (["cp.stat_file", "salt://d/a.txt"], "0644"),
        (["cp.stat_file", "salt://no"], None),
    ],
)
def test_answers(sandbox, call, expected):
    assert sandbox.call(*call) == expected


def test_copies(sandbox):
    work = sandbox.work
    assert sandbox.call("cp.get_file", "salt://d/{{ 'a' }}.txt", str(work), template="jinja") == f"{work}/a.txt"
    with pytest.raises(Missing, match="makedirs"):
        sandbox.call("cp.get_file", "salt://d/a.txt", f"{work}/new/a")
    sandbox.call("cp.get_template", "salt://dx.j2", f"{work}/new/t", makedirs=True, word="hi")
    assert (work / "new/t").read_text() == "hi sandbox\n"
    written = sandbox.call("cp.get_dir", "salt://d", str(work))
    assert written == [f"{work}/d/{name}" for name in ("a.txt", "empty", "init.sls", "sub/b.conf")]
    assert (work / "d/sub/b.conf").read_text() == "b\n"


def test_cached_copies_keep_the_layout_and_follow_changes(sandbox):
    assert sandbox.call("cp.is_cached", "salt://d/sub/b.conf") == ""
    [copy] = sandbox.call("cp.cache_dir", "salt://d", include_pat=r"E@\.(conf|txt)$", exclude_pat="*.txt")
    assert copy.endswith("/base/d/sub/b.conf")
    assert sandbox.call("cp.list_minion") == [sandbox.call("cp.is_cached", "salt://d/sub/b.conf")] == [copy]
    sandbox.write("states/d/sub/b.conf", "c\n")
    assert sandbox.call("cp.cache_files", "salt://no,salt://d/sub/b.conf") == [False, copy]
    assert Path(copy).read_text() == "c\n"


def test_receiving(sandbox):
    work = sandbox.work
    assert sandbox.call("cp.recv", {"/srv/a": "1", "/srv/b": b"\xff"}, str(work)) == {
        f"{work}/a": True,
        f"{work}/b": True,
    }
    assert (work / "b").read_bytes() == b"\xff"
    for append, piece in enumerate((b"one", b"two")):
        chunk = base64.b64encode(gzip.compress(piece)).decode()
        sandbox.call("cp.recv_chunked", f"{work}/x/y", chunk, append, True, 0o100750)
    assert ((work / "x/y").read_bytes(), (work / "x/y").stat().st_mode) == (b"onetwo", 0o100750)
    with pytest.raises(ArgumentError, match="cannot be decoded"):
        sandbox.call("cp.recv_chunked", f"{work}/x/y", b"not gzip")


def test_a_whole_environment_and_a_local_file_are_cached(sandbox):
    call, local = sandbox.context().call, sandbox.write("work/f", b"local")
    (sandbox.root / "states/link").symlink_to("d/a.txt")
    assert call("cp.list_master_symlinks") == {"link": "d/a.txt"}
    copies = call("cp.cache_master")
    assert len(copies) == 5 and (place := call("cp.cache_dest", "salt://d/sub/b.conf")) in copies
    assert Path(place).read_text() == "b\n"
    copy = call("cp.cache_local_file", str(local))
    assert copy != str(local) and Path(copy).read_text() == "local" and call("cp.cache_local_file", "/no/file") == ""
