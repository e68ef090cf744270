import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.config.load import load_config
from natron.errors import ArgumentError, LimitError, RefusedError
from natron.fileserver.cache import Cache
from natron.fileserver.manifest import CHUNK_SIZE
from natron.fileserver.remote import RemoteFiles
from natron.fileserver.roots import Roots
from natron.fileserver.urls import confined, parse_salt_url
from natron.node.node import Node
from natron.ports import CompiledPillar
from natron.sdk.context import Job
from tests.support.sources import FileLink, master_opts, run_runner


@pytest.fixture
def link(sandbox):
    return FileLink(master_opts(sandbox))


def client(sandbox, link):
    return RemoteFiles(link, str(sandbox.root / "cache"))


def read(files, path, saltenv="base"):
    local = files.local_path(path, saltenv)
    return local and Path(local).read_bytes()


def minion(sandbox, link):
    opts = load_config("minion", str(sandbox.config_dir))
    return Node(opts, master=link, pillar=CompiledPillar({}, [], [])).context(Job("cp"))


@given(st.lists(st.sampled_from(["a", "b.c", ".", "..", "", "...", "\0"]), max_size=6).map("/".join))
def test_a_confined_path_never_leaves_its_root(path):
    try:
        relative = confined(path)
    except RefusedError:
        assert path.startswith("/") or "\0" in path or ".." in path.split("/")
    else:
        assert os.path.commonpath(["/root", os.path.normpath(os.path.join("/root", relative))]) == "/root"


@pytest.mark.parametrize(
    ("url", "parsed"),
    [("salt://a/b", ("a/b", "base")), ("salt:///a?saltenv=dev", ("a", "dev")), ("salt://|a?b", ("a?b", "base"))],
)
def test_urls(url, parsed):
    assert parse_salt_url(url, "base") == parsed


def test_a_run_takes_one_manifest_and_one_batch_then_only_the_manifest(sandbox, link):
    paths = [f"app/{number}.conf" for number in range(200)]
    for path in paths:
        sandbox.write(f"states/{path}", path)
    for expected in (["files.manifest", "files.read"], ["files.manifest"]):
        link.ops.clear()
        files = client(sandbox, link)
        files.prefetch(paths, "base")
        assert [read(files, path).decode() for path in paths] == paths
        assert files.local_path("absent", "base") is None
        assert link.ops == expected
    assert link.sizes[-1] == 1


def test_a_change_is_served_at_once_even_with_the_same_size_and_time(sandbox, link):
    file = sandbox.write("states/motd", "one")
    assert read(client(sandbox, link), "motd") == b"one"
    before = file.stat()
    file.write_text("two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    sandbox.write("states/new", "new")
    assert [read(client(sandbox, link), path) for path in ("motd", "new")] == [b"two", b"new"]
    file.unlink()
    assert read(client(sandbox, link), "motd") is None


def test_a_large_file_travels_in_bounded_pieces_and_never_torn(sandbox, link):
    first, second = b"a" * (2 * CHUNK_SIZE + 5), b"b" * (2 * CHUNK_SIZE + 5)
    file, request = sandbox.write("states/image", first), link.request

    def change_midway(op, **params):
        if params.get("offset") and link.ops.count("files.range") == 1:
            file.write_bytes(second)
        return request(op, **params)

    link.request = change_midway
    assert read(client(sandbox, link), "image") == second
    assert max(link.sizes) < CHUNK_SIZE + 100


def test_an_empty_file_and_a_name_that_is_not_ascii(sandbox, link):
    sandbox.write("states/empty", b"")
    sandbox.write("states/größe x", b"1")
    assert [read(client(sandbox, link), path) for path in ("empty", "größe x")] == [b"", b"1"]


@pytest.mark.parametrize("path", ["../pillar/top.sls", "a/../../pillar/top.sls", "/pillar/top.sls"])
def test_the_master_refuses_paths_out_of_its_roots(sandbox, link, path):
    sandbox.write("pillar/top.sls", "secret")
    for op, params in (("entry", {"path": path}), ("read", {"paths": [path]}), ("range", {"path": path, "offset": 0})):
        with pytest.raises(RefusedError):
            link.request(f"files.{op}", saltenv="base", **params)


def test_a_malformed_request_is_an_argument_error(link):
    with pytest.raises(ArgumentError):
        link.request("files.entry", saltenv="base", path=5)


def test_links_leave_the_roots_only_by_leave(sandbox, link):
    sandbox.write("pillar/db.sls", "secret")
    sandbox.write("states/real", "real")
    (sandbox.root / "states/alias").symlink_to("real")
    (sandbox.root / "states/loop").symlink_to(".")
    (sandbox.root / "states/out").symlink_to("../pillar")
    assert client(sandbox, link).list_files("base") == ["alias", "real"]
    with pytest.raises(RefusedError, match="fileserver_followsymlinks"):
        read(client(sandbox, link), "out/db.sls")
    allowed = FileLink(master_opts(sandbox, fileserver_followsymlinks=True))
    assert read(client(sandbox, allowed), "out/db.sls") == b"secret"
    never = FileLink(master_opts(sandbox, fileserver_followsymlinks=False))
    assert read(client(sandbox, never), "out/db.sls") is None


def test_the_first_root_wins_and_any_environment_can_be_a_folder(sandbox):
    for path in ("one/a", "two/a", "two/b", "envs/qa/c"):
        sandbox.write(path, path)
    tree = Roots({"base": [f"{sandbox.root}/one", f"{sandbox.root}/tw*"], "__env__": [f"{sandbox.root}/envs/__env__"]})
    assert [read(tree, "a"), read(tree, "b"), read(tree, "c", "qa")] == [b"one/a", b"two/b", b"envs/qa/c"]
    with pytest.raises(RefusedError):
        tree.list_files("../one")


def test_ignored_files_are_neither_listed_nor_served(sandbox):
    for path in ("a.sls", "a.swp", ".git/config"):
        sandbox.write(f"states/{path}", "x")
    opts = master_opts(sandbox, file_ignore_glob=["*.swp"], file_ignore_regex=[r"/\.git($|/)"])
    assert run_runner(opts, "fileserver.file_list").value == ["a.sls"]
    assert FileLink(opts).request("files.read", saltenv="base", paths=["a.swp", ".git/config"]) == [None, None]


def test_the_cache_drops_what_was_unused_for_longest(tmp_path):
    cache = Cache(str(tmp_path), limit=25_000)
    for age, name in enumerate("abcd", 1):
        with cache.adding(name) as file:
            file.write(bytes(10_000))
        os.utime(cache.path(name), (age, age))
    assert sorted(os.listdir(tmp_path)) == ["c", "d"]


def test_pushed_files_arrive_whole_and_minionfs_serves_them(sandbox):
    opts = master_opts(sandbox, file_recv=True, fileserver_backend=["minionfs"], minionfs_mountpoint="salt://pushed")
    link, content = FileLink(opts), os.urandom(CHUNK_SIZE + 1)
    big = sandbox.write("work/logs/big", content)
    sandbox.write("work/logs/sub/empty.txt", b"")
    assert minion(sandbox, link).call("cp.push", str(big), remove_source=True) is True
    assert not big.exists()
    assert Path(f"{opts.paths.cache}/minions/web1/files{big}").read_bytes() == content
    minion(sandbox, link).call("cp.push_dir", str(big.parent), glob="*.txt", upload_path="/logs")
    assert read(client(sandbox, link), "pushed/web1/logs/sub/empty.txt") == b""


@pytest.mark.parametrize(
    ("settings", "name", "error"),
    [
        ({}, "a", RefusedError),
        ({"file_recv": True}, "../../db1/files/a", RefusedError),
        ({"file_recv": True, "file_recv_max_size": 1}, "a", LimitError),
    ],
)
def test_a_refused_push_keeps_its_source(sandbox, settings, name, error):
    source = sandbox.write("work/a", bytes(2 << 20))
    with pytest.raises(error):
        minion(sandbox, FileLink(master_opts(sandbox, **settings))).call(
            "cp.push", str(source), upload_path=name, remove_source=True
        )
    assert source.exists()
