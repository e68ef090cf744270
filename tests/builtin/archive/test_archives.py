import gzip
import hashlib
import io
import os
import stat
import subprocess
import tarfile
import zipfile

import pytest

from natron.builtin.archive import limits
from natron.sdk.registry import resources_of

APP = {"app/": None, "app/run": b"1", "app/link": "-> run"}
UNPACKED = {"f": None, "f/app": None, "f/app/link": "-> run", "f/app/run": b"1"}


def tar(members):
    """A member is bytes, None for a folder, `-> target` for a link or `=> target` for a hard link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, what in members.items():
            info = tarfile.TarInfo(name)
            info.mode = 0o755
            if isinstance(what, bytes):
                info.size = len(what)
            elif what is None:
                info.type = tarfile.DIRTYPE
            else:
                info.type, info.linkname = tarfile.SYMTYPE if what[0] == "-" else tarfile.LNKTYPE, what[3:]
            archive.addfile(info, io.BytesIO(what) if isinstance(what, bytes) else None)
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, what in members.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o755 | (stat.S_IFLNK if isinstance(what, str) else 0)) << 16
            archive.writestr(info, what[3:] if isinstance(what, str) else what or b"")
    return buffer.getvalue()


PACKERS = {"a.tar.gz": tar, "a.zip": zipped}


@pytest.mark.parametrize("name", PACKERS)
def test_an_archive_is_unpacked_once_with_its_modes_and_links(sandbox, converge, tree, name):
    sandbox.write(f"states/{name}", PACKERS[name](APP))
    converge("archive.extracted", source=f"salt://{name}")
    assert (tree(), tree(modes=True)["f/app/run"][1]) == (UNPACKED, 0o755)
    assert sandbox.call("archive.list", f"salt://{name}") == ["app/", "app/link", "app/run"]


@pytest.mark.parametrize(
    ("members", "before", "arguments", "after"),
    [
        (APP, {}, {"options": "z --strip-components=1", "enforce_toplevel": False}, "link run"),
        (APP, {"f/app/old": b"", "f/mine": b""}, {"clean": True}, "app app/link app/run mine"),
        (APP, {"f/app": b"in the way"}, {"force": True}, "app app/link app/run"),
        (APP, {}, {"options": "--exclude=link"}, "app app/run"),
        ({"./": None, "./a": b"", "./b": b""}, {}, {}, "a b"),
    ],
)
def test_options(sandbox, given_files, converge, tree, members, before, arguments, after):
    sandbox.write("states/a.tgz", tar(members))
    given_files(before)
    converge("archive.extracted", source="salt://a.tgz", **arguments)
    assert list(tree()) == ["f", *(f"f/{path}" for path in after.split())]


def test_a_flat_archive_is_refused_in_a_dry_run_too(sandbox, tree):
    sandbox.write("states/a.tgz", tar({"a": b"", "b": b""}))
    dry, real = (sandbox.state("archive.extracted", sandbox.work, source="salt://a.tgz", test=t) for t in (True, False))
    assert dry["result"] is False and "enforce_toplevel" in dry["comment"]
    assert (real["result"], tree()) == (False, {})


def test_a_new_hash_unpacks_a_download_again(converge, tree, web):
    for version in (b"1", b"2"):
        web.routes["/a.tgz"] = data = tar({"app/run": version})
        source_hash = hashlib.sha256(data).hexdigest()
        converge("archive.extracted", source=f"{web.url}/a.tgz", source_hash=source_hash, source_hash_update=True)
        assert tree()["f/app/run"] == version


ESCAPES = {
    "parent": {"fine": b"", "../outside/victim": b"x"},
    "absolute": {"fine": b"", "@WORK@/outside/victim": b"x"},
    "through its own link": {"door": "-> ../outside", "door/victim": b"x"},
    "through a link on disk": {"planted/victim": b"x"},
}


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("members", ESCAPES.values(), ids=ESCAPES)
def test_an_archive_cannot_leave_its_folder(sandbox, given_files, tree, name, members):
    given_files({"outside/victim": b"safe", "f/planted": "-> ../outside"})
    before, folder = tree(), str(sandbox.work / "f")
    members = {path.replace("@WORK@", str(sandbox.work)): what for path, what in members.items()}
    source = str(sandbox.write(f"states/{name}", PACKERS[name](members)))
    assert sandbox.state("archive.extracted", folder, source=source, enforce_toplevel=False)["result"] is False
    assert sandbox.run("archive.unzip", source, folder).error
    assert tree() == before


@pytest.mark.parametrize(
    ("data", "arguments"),
    [
        (tar({"app/twin": "=> ../outside"}), {}),
        (tar({"app/run": bytes(range(256)) * 999})[:-200], {"clean": True}),
        (b"<html>Not found</html>", {}),
        (tar(APP), {"source_hash": "0" * 64}),
        (tar(APP), {"options": "-C /"}),
        (gzip.decompress(tar(APP)).replace(b"app/run", b"app/rum"), {}),
        (tar(APP)[:-8] + bytes(4) + tar(APP)[-4:], {}),
        (tar({"app/a": b"", "app/" + "x" * 300: b""}), {"clean": True}),
    ],
    ids=["hard link", "cut short", "no archive", "wrong hash", "another folder", "header", "checksum", "long name"],
)
def test_a_bad_archive_changes_nothing(sandbox, given_files, tree, data, arguments):
    given_files({"outside": b"safe", "f/app/old": b"kept"})
    before, source = tree(), str(sandbox.write("states/a.tgz", data))
    result = sandbox.state("archive.extracted", sandbox.work / "f", source=source, **arguments)
    assert (result["result"], tree()) == (False, before)
    assert "exception" not in result["comment"]


def test_what_is_packed_unpacks_the_same(sandbox, given_files, tree):
    given_files({"d/a": b"a", "z": None, "t": None})
    work = str(sandbox.work)
    sandbox.call("archive.zip", f"{work}/d.zip", "d", cwd=work)
    sandbox.call("archive.unzip", f"{work}/d.zip", f"{work}/z")
    sandbox.call("archive.tar", "czf", f"{work}/d.tgz", "d/*", cwd=work)
    sandbox.call("archive.tar", "xf", f"{work}/d.tgz", dest=f"{work}/t")
    assert tree()["z/d/a"] == tree()["t/d/a"] == b"a"


@pytest.mark.parametrize("options", ["--strip-components=5", "--exclude=app"])
def test_options_that_leave_nothing_are_a_failure(sandbox, options):
    sandbox.write("states/app.tgz", tar(APP))
    result = sandbox.state("archive.extracted", sandbox.work / "f", source="salt://app.tgz", options=options)
    assert result["result"] is False and "nothing comes out" in result["comment"]


@pytest.mark.parametrize("url", ["app.tgz", "app-{}.tgz"])
@pytest.mark.parametrize(
    "arguments", [{}, {"skip_files_list_verify": True}, {"source_hash_update": True, "if_missing": "@WORK@/f/app"}]
)
def test_each_new_version_is_unpacked_once_and_so_is_an_older_one(sandbox, converge, tree, url, arguments):
    for version in "121":
        sandbox.write(f"states/{url.format(version)}", tar({"app/run": version.encode()}))
        converge("archive.extracted", source=f"salt://{url.format(version)}", **arguments)
        assert tree()["f/app/run"] == version.encode()


def test_a_version_that_was_undone_is_unpacked_again(sandbox, converge, tree):
    for version in b"1", b"2":
        sandbox.write("states/a.tgz", tar({"app/run": version}))
        sandbox.state("archive.extracted", sandbox.work / "f", source="salt://a.tgz")
    sandbox.call("journal.undo", "last")
    assert tree()["f/app/run"] == b"1"
    assert not sandbox.state("archive.extracted", sandbox.work / "f", source="salt://a.tgz", source_hash_update=False)[
        "changes"
    ]
    converge("archive.extracted", source="salt://a.tgz")


def test_an_archive_laid_over_another_stays_on_top_and_settles(sandbox, tree):
    sandbox.write("states/theme.tgz", tar({"app/look": b"theme"}))
    sls = """
        base: {archive.extracted: [name: @WORK@/f, source: salt://base.tgz]}
        theme: {archive.extracted: [name: @WORK@/f, source: salt://theme.tgz]}
    """
    for version in b"1", b"2":
        sandbox.write("states/base.tgz", tar({"app/run": version, "app/look": b"plain"}))
        assert [each["result"] for each in sandbox.apply(sls, test=True).values()] == [None, None]
        sandbox.apply(sls)
        assert (tree()["f/app/run"], tree()["f/app/look"]) == (version, b"theme")
        assert not any(each["changes"] for each in sandbox.apply(sls).values())


def test_a_hash_that_the_first_release_noted_still_counts(sandbox, given_files, converge):
    given_files({"f/app/run": b"1"})
    sandbox.write("states/a.tgz", tar({"app/run": b"2"}))
    key = hashlib.sha256(f"{sandbox.work}/f\0salt://a.tgz".encode()).hexdigest()[:32]
    sandbox.write(f"{sandbox.context().opts.paths.state}/archive-hashes-v1/{key}", "0" * 64)
    converge("archive.extracted", source="salt://a.tgz", source_hash_update=True)


def test_clean_does_not_remove_the_archive_itself(sandbox, tree):
    source = str(sandbox.write("work/f/a.tgz", tar(APP)))
    assert sandbox.state("archive.extracted", sandbox.work / "f", source=source, clean_parent=True)["result"] is False
    assert list(tree()) == ["f", "f/a.tgz"]


@pytest.mark.system
@pytest.mark.parametrize("packer", ["zip -qr a.zip app", "tar -czf a.tgz app", "tar --format=pax -cf a.tar app"])
def test_names_that_are_not_ascii_come_out_as_they_went_in(sandbox, converge, tree, packer):
    names = ["app/caf\udce9", "app/café", "app/日本"]
    for name in names:
        sandbox.write(f"states/{name}", "")
    subprocess.run(packer.split(), cwd=sandbox.root / "states", check=True, env={"PATH": "/usr/bin:/bin"})
    converge("archive.extracted", source=f"salt://{packer.split()[-2]}")
    assert set(tree()) == {"f", "f/app", *(f"f/{name}" for name in names)}


@pytest.mark.parametrize(
    ("name", "options"), [("a.tar.gz", ""), ("a.tar.gz", "--exclude=app/*"), ("a.zip", ""), ("a.zip", "-j")]
)
def test_the_limit_on_members_holds_by_every_route(sandbox, monkeypatch, tree, name, options):
    monkeypatch.setattr(limits, "MOST_MEMBERS", 2)
    sandbox.write(f"states/{name}", PACKERS[name](APP))
    result = sandbox.state("archive.extracted", sandbox.work / "f", source=f"salt://{name}", options=options)
    assert "more than 2 members" in result["comment"] and tree() == {}


def test_a_tar_lists_only_the_folders_that_it_holds(sandbox):
    listed = sandbox.call("archive.list", str(sandbox.write("states/a.tgz", tar({"top/sub/f": b""}))), verbose=True)
    assert (listed["dirs"], listed["top_level_dirs"]) == ([], ["top/"])


@pytest.mark.parametrize(("written", "left"), [(1000, "new"), (3000, "mine")])
def test_files_found_in_place_are_replaced_if_they_are_an_older_version(sandbox, written, left):
    os.utime(member := sandbox.write("build/app/f", b"new"), (2000, 2000))
    os.utime(found := sandbox.write("work/app/f", b"mine"), (written, written))
    with tarfile.open(source := sandbox.root / "app.tar", "w") as archive:
        archive.add(member.parent, "app")
    results = [sandbox.state("archive.extracted", sandbox.work, source=str(source)) for _ in range(2)]
    assert [bool(each["changes"]) for each in results] == [left == "new", False] and found.read_text() == left


def test_a_missing_member_is_drift(sandbox, converge):
    sandbox.configure(drift="report")
    sandbox.write("states/a.tar.gz", tar(APP))
    converge("archive.extracted", source="salt://a.tar.gz")
    assert sandbox.call("drift.status") == []
    (sandbox.work / "f/app/run").unlink()
    assert [each["name"] for each in sandbox.call("drift.status")] == [str(sandbox.work / "f")]


@pytest.mark.parametrize(
    ("arguments", "drift"),
    [
        ({"source_hash": "0" * 64}, "plan"),
        ({"source_hash": "0" * 64, "keep_source": False}, "never"),
        ({"source_hash": "https://example.org/SUMS"}, "never"),
        ({"skip_verify": True}, "never"),
    ],
)
def test_an_archive_is_watched_only_if_that_downloads_nothing(arguments, drift):
    low = {"state": "archive", "fun": "extracted", "name": "/opt/a", "source": "https://example.org/a.tgz"}
    assert [each.drift for each in resources_of(None, low | arguments)] == [drift]
