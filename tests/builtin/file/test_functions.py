import os
import subprocess
from pathlib import Path

import pytest

from tests.support.chroot import DebianRoot

START = {"d": None, "d/a.txt": b"one\ntwo\n", "d/big.log": b"x" * 2000, "l": "-> d/a.txt"}


@pytest.fixture
def call(sandbox, given_files):
    """Call a function on a small tree. `@` stands for its folder, in the arguments and in the answer."""
    given_files(START)

    def swap(value, old, new):
        if isinstance(value, list | tuple):
            return [swap(item, old, new) for item in value]
        return value.replace(old, new) if isinstance(value, str) else value

    work = str(sandbox.work)
    return lambda fun, *args, **kwargs: swap(sandbox.run(fun, *swap(args, "@", work), **kwargs).value, work, "@")


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "answer"),
    [
        ("file.file_exists", ["@/l"], {}, True),
        ("file.directory_exists", ["@/l"], {}, False),
        ("file.readlink", ["@/l"], {"canonicalize": True}, "@/d/a.txt"),
        ("file.readdir", ["@/d"], {}, [".", "..", "a.txt", "big.log"]),
        ("file.get_mode", ["@/l"], {}, "0644"),
        ("file.get_hash", ["@/l", "md5"], {}, "2094b601daac3d68f5aed51d3c20f7cd"),
        ("file.search", ["@/l", "^two$"], {}, True),
        ("file.contains_regex", ["@/absent", "."], {}, False),
        ("file.diskusage", ["@/d"], {}, 2008),
        ("file.find", ["@"], {"type": "f", "size": "+1k", "print": "name,size"}, [["big.log", 2000]]),
        ("file.find", ["@/d"], {"grep": "^two"}, ["@/d/a.txt"]),
        ("file.find", ["@"], {"mindepth": 1, "maxdepth": 1}, ["@/d", "@/l"]),
        ("file.is_link", ["@/l"], {}, True),
        ("file.is_hardlink", ["@/d/a.txt"], {}, False),
        ("file.is_chrdev", ["/dev/null"], {}, True),
        ("file.is_blkdev", ["/dev/null"], {}, False),
        ("file.get_devmm", ["/dev/null"], {}, [1, 3]),
        ("file.access", ["@/l", "x"], {}, False),
        ("file.path_exists_glob", ["@/*/*.log"], {}, True),
        ("file.basename", ["/a/b"], {}, "b"),
        ("file.dirname", ["/a/b"], {}, "/a"),
        ("file.join", ["/a", 1, "b"], {}, "/a/1/b"),
        ("file.normpath", ["/a//b/../c"], {}, "/a/c"),
        ("file.pardir", [], {}, ".."),
        ("file.user_to_uid", ["root"], {}, 0),
        ("file.group_to_gid", ["no-such-group"], {}, ""),
        ("file.uid_to_user", [0], {}, "root"),
        ("file.gid_to_group", [0], {}, "root"),
        ("file.get_uid", ["@/l"], {}, os.geteuid()),
        ("file.get_gid", ["@/l"], {}, os.getegid()),
        ("file.get_group", ["/"], {}, "root"),
        ("file.check_hash", ["@/l", "md5=2094b601daac3d68f5aed51d3c20f7cd"], {}, True),
        ("file.check_hash", ["@/l", "0" * 32], {}, False),
        ("file.contains", ["@/l", "wo"], {}, True),
        ("file.contains_glob", ["@/l", "*t?o*"], {}, True),
        ("file.sed_contains", ["@/l", "t(w|x)o"], {}, True),
        ("file.sed_contains", ["@/l", "two", "^one"], {}, False),
        ("file.get_diff", ["@/l", "@/d/a.txt"], {}, ""),
        ("file.source_list", [["@/absent", "@/l"], "", "base"], {}, ["@/l", ""]),
        ("file.get_source_sum", ["", "@/l", "0" * 32], {}, {"hash_type": "md5", "hsum": "0" * 32}),
        ("file.apply_template_on_contents", ["{{ a }}{{ b }}", "jinja", {"a": 1}, {"a": 0, "b": 2}, "base"], {}, "12"),
        ("file.find", ["@"], {"mtime": "+1d"}, []),
        ("file.replace", ["@/l", "one", "1"], {"dry_run": True}, "--- \n+++ \n@@ -1,2 +1,2 @@\n-one\n+1\n two\n"),
    ],
)
def test_a_question_changes_nothing(call, tree, name, args, kwargs, answer):
    assert (call(name, *args, **kwargs), tree()) == (answer, START)


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "differences"),
    [
        ("file.append", ["@/l", "three"], {}, {"d/a.txt": b"one\ntwo\nthree\n"}),
        ("file.sed", ["@/l", "t(w)o", r"\1"], {"backup": False}, {"d/a.txt": b"one\nw\n"}),
        ("file.write", ["@/n", "a", 1], {}, {"n": b"a\n1\n"}),
        ("file.psed", ["@/l", "[oe]", "_", "^t"], {"backup": False}, {"d/a.txt": b"one\ntw_\n"}),
        ("file.comment_line", ["@/l", "two"], {"backup": False}, {"d/a.txt": b"one\n#two\n"}),
        ("file.seek_write", ["@/l", "TW", 4], {}, {"d/a.txt": b"one\nTWo\n"}),
        ("file.truncate", ["@/l", 2], {}, {"d/a.txt": b"on"}),
        ("file.makedirs", ["@/x/y"], {}, {"x": None}),
        ("file.copy", ["@/l", "@/n"], {}, {"n": b"one\ntwo\n"}),
        ("file.move", ["@/l", "@/d"], {}, {"l": ..., "d/l": "-> d/a.txt"}),
        ("file.remove", ["@/l"], {}, {"l": ...}),
        ("file.find", ["@/d", "delete"], {"name": "*.log"}, {"d/big.log": ...}),
        ("ini.set_option", ["@/n", {"s": {"a": 1}}], {}, {"n": b"[s]\na = 1\n"}),
    ],
)
def test_a_change(call, tree, name, args, kwargs, differences):
    call(name, *args, **kwargs)
    assert tree() == {path: what for path, what in (START | differences).items() if what is not ...}


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "cause"),
    [
        ("file.copy", ["@/l", "@/d"], {}, "is a directory"),
        ("file.copy", ["@/d", "@/d/in"], {"recurse": True}, "inside"),
        ("file.symlink", ["x", "@/d/a.txt"], {"force": True}, "not a symlink"),
        ("file.find", ["@", "delete"], {"nmae": "*.log"}, "nmae"),
        ("file.chown", ["@/l", "no-such-user", ""], {}, "no-such-user"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(call, tree, name, args, kwargs, cause):
    before = tree(modes=True)
    assert cause in call(name, *args, **kwargs)
    assert tree(modes=True) == before


def stat(form, path):
    return subprocess.check_output(["stat", "-c", form, path], text=True).strip()


def test_facts_agree_with_the_systems_tools(sandbox, call):
    path, stats = sandbox.work / "d/a.txt", call("file.stats", "@/l", "md5")
    assert "{inode} {user} {size} {mode}".format(**stats) == stat("%i %U %s 0%a", path)
    assert (stats["type"], stats["target"], stats["sum"]) == ("file", str(path), "2094b601daac3d68f5aed51d3c20f7cd")
    assert "{st_mode:x} {st_size}".format(**call("file.lstat", "@/l")) == stat("%f %s", sandbox.work / "l")
    assert call("file.statvfs", "@")["f_namemax"] == os.pathconf(path, "PC_NAME_MAX")
    assert call("file.grep", "@/d/*.txt", "TWO", "-i", "-n")["stdout"] == "2:two"
    assert call("file.get_diff", "@/l", "@/d/big.log").startswith("--- @/l\n+++ @/d/big.log\n")
    with path.open():
        assert str(path) in sandbox.call("file.open_files", by_pid=True)[os.getpid()]


def test_folders_links_and_fifos_are_made_and_removed(sandbox, call):
    call("file.makedirs_perms", "@/x/y", mode="0700")
    assert stat("%a", sandbox.work / "x") == stat("%a", sandbox.work / "x/y") == "700"
    assert call("file.rmdir", "@/x") is False
    assert call("file.rmdir", "@/x", recurse=True) and not (sandbox.work / "x").exists()
    assert call("file.link", "@/d/a.txt", "@/h") and call("file.set_mode", "@/h", "600") == "0600"
    assert stat("%h %a", sandbox.work / "d/a.txt") == "2 600" and call("file.is_hardlink", "@/h")
    assert call("file.mknod_fifo", "@/p")["result"] and stat("%F %a", sandbox.work / "p") == "fifo 660"


@pytest.mark.system
def test_what_only_root_may_do(sandbox, call):
    call("file.chgrp", "@/l", "daemon")
    call("file.lchown", "@/l", "bin", "bin")
    assert [stat("%U:%G", sandbox.work / name) for name in ("l", "d/a.txt")] == ["bin:bin", "root:daemon"]
    assert call("file.mknod_chrdev", "@/c", 1, 3)["result"] and call("file.mknod_blkdev", "@/b", 60, 0)["result"]
    assert [stat("%F %t %T", sandbox.work / name) for name in "cb"] == [
        "character special file 1 3",
        "block special file 3c 0",
    ]


def test_the_pieces_of_managed_that_custom_states_call(sandbox, call):
    sandbox.write("states/t", b"{{ word }}\n")
    path, access = str(sandbox.work / "d/a.txt"), (None, None, "600", None)
    rendering = (path, "salt://t", "", None, *access, "jinja", {"word": "hi"}, None, "base")
    changes = {"diff": "--- \n+++ \n@@ -1,2 +1 @@\n-one\n-two\n+hi\n", "mode": "0600"}
    assert call("file.check_managed_changes", *rendering) == changes
    assert call("file.check_managed", *rendering)[0] is None
    fetched, checksum, error = call(
        "file.get_managed", path, "jinja", "salt://t", "", None, *access, "base", {"word": "hi"}, None
    )
    assert (Path(fetched).read_text(), error) == ("hi\n", "")
    assert call("file.check_file_meta", path, fetched, "salt://t", checksum, *access, "base") == changes
    result = call("file.manage_file", path, fetched, None, "salt://t", checksum, *access, "base", "minion")
    os.unlink(fetched)
    assert (result["result"], result["changes"], Path(path).read_text()) == (True, changes, "hi\n")
    assert call("file.check_managed", *rendering)[0] is True
    assert call("file.list_backups_dir", "@/d")["a.txt"][0]["Size"] == 8
    result, old = call("file.check_perms", path, None, None, None, "640")
    assert (result["changes"], old["lmode"], stat("%a", path)) == ({"mode": "0640"}, "0600", "640")


def test_selinux_contexts_against_stand_ins(sandbox, call, monkeypatch):
    scripts = {
        "stat": "cat @WORK@/label",
        "chcon": 'echo "u:r:${1#--type=}:s0" >@WORK@/label',
        "restorecon": "chcon old_t",
    }
    for name, script in scripts.items():
        sandbox.write(f"bin/{name}", f"#!/bin/sh\n{script}").chmod(0o755)
    monkeypatch.setenv("PATH", str(sandbox.root / "bin"), prepend=":")
    assert call("file.get_selinux_context", "@/l").startswith("No selinux context")
    assert call("file.set_selinux_context", "@/l", type="etc_t") == "u:r:etc_t:s0"
    assert call("file.restorecon", "@/l") and call("file.get_selinux_context", "@/l") == "u:r:old_t:s0"


@pytest.mark.system
def test_flags_as_lsattr_shows_them():
    with DebianRoot("cron", "mount", "patch", "e2fsprogs") as root:
        root.sh("touch /dev/shm/f")
        assert root.call("file.chattr", "/dev/shm/f", operator="add", attributes="d")
        assert root.sh("lsattr /dev/shm/f").split()[0].strip("-") == "d"
        assert root.call("file.lsattr", "/dev/shm/f") == {"/dev/shm/f": ["d"]}
