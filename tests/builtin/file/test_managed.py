import hashlib
import os

import pytest


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ({}, b""),
        ({"contents": "a"}, b"a\n"),
        ({"contents": 0}, b"0\n"),
        ({"contents": ["a\n", "", 2]}, b"a\n2\n"),
        ({"contents": "a\r\nb\n\n", "contents_newline": False}, b"a\nb"),
        ({"contents": b"\0\r\n"}, b"\0\r\n"),
        ({"contents": "é", "encoding": "latin-1"}, b"\xe9\n"),
        ({"contents_pillar": ["app:key", "app:port"]}, b"k\n80\n"),
        ({"contents_grains": "id"}, b"sandbox\n"),
        ({"source": ["salt://absent", "salt://raw"]}, b"\xff{{ a }}\r\n"),
        ({"source": "salt://t", "template": "jinja", "defaults": {"a": 1, "b": 1}, "context": {"b": 2}}, b"1 2 80\n"),
        ({"source": "salt://t", "template": "jinja", "a": 3, "b": 4}, b"3 4 80\n"),
    ],
)
def test_content(sandbox, converge, tree, arguments, written):
    sandbox.set_pillar({"app": {"key": "k", "port": 80}})
    sandbox.write("states/raw", b"\xff{{ a }}\r\n")
    sandbox.write("states/t", "{{ a }} {{ b }} {{ pillar.app.port }}\n")
    converge("file.managed", **arguments)
    assert tree() == {"f": written}


def test_new_parents_follow_the_mode(converge, tree):
    changes = converge("file.managed", "a/f", contents="x", mode=640, makedirs=True)["changes"]
    assert changes == {"diff": "New file", "mode": "0640"}
    assert tree(modes=True) == {"a": (None, 0o750), "a/f": (b"x\n", 0o640)}


def test_an_update_goes_through_a_link_and_keeps_the_mode(sandbox, given_files, converge, tree):
    given_files({"real": b"old\n", "f": "-> real"})
    (sandbox.work / "real").chmod(0o604)
    assert converge("file.managed", contents="new")["changes"] == {"diff": "--- \n+++ \n@@ -1 +1 @@\n-old\n+new\n"}
    assert tree(modes=True) == {"f": ("-> real", 0o777), "real": (b"new\n", 0o604)}


def test_a_diff_can_be_hidden(given_files, converge):
    given_files({"f": b"old\n"})
    assert converge("file.managed", contents="secret", show_changes=False)["changes"] == {
        "diff": "<show_changes=False>"
    }


def test_replace_false_only_sets_the_mode(given_files, converge, tree):
    given_files({"f": b"mine"})
    converge("file.managed", source="salt://absent", replace=False, mode=600)
    assert tree(modes=True) == {"f": (b"mine", 0o600)}


def test_check_cmd_can_veto_the_content(sandbox, given_files, converge, tree):
    given_files({"f": b"old\n"})
    assert sandbox.state("file.managed", sandbox.work / "f", contents="bad", check_cmd="grep good")["result"] is False
    assert tree() == {"f": b"old\n"}
    converge("file.managed", contents="good", check_cmd="grep good")


def test_a_dry_run_sees_what_earlier_states_would_leave(sandbox, tree):
    sls = """
        dir: {file.directory: [name: @WORK@/d]}
        make: {file.managed: [name: @WORK@/d/f, contents: one]}
        edit: {file.replace: [name: @WORK@/d/f, pattern: one, repl: two]}
    """
    results = sandbox.apply(sls, test=True)
    assert [(each["result"], each.get("warnings")) for each in results.values()] == [(None, None)] * 3
    assert "+two" in results["edit"]["changes"]["diff"]
    assert tree() == {}


def test_a_dry_run_forgets_what_was_under_a_removed_folder(sandbox, given_files):
    given_files({"d/s/real": b""})
    sls = """
        make: {file.managed: [name: @WORK@/d/s/planned]}
        remove: {file.absent: [name: @WORK@/d]}
        real: {file.absent: [name: @WORK@/d/s/real]}
        planned: {file.absent: [name: @WORK@/d/s/planned]}
    """
    assert [each["result"] for each in sandbox.apply(sls, test=True).values()] == [None, None, True, True]


def test_accumulated_lines_reach_the_template(sandbox, tree):
    sandbox.write("states/t", "{{ accumulator.hosts | join(',') }}\n")
    sandbox.apply("""
        f: {file.managed: [name: @WORK@/f, source: salt://t, template: jinja]}
        hosts: {file.accumulated: [filename: @WORK@/f, text: [a, b], require_in: [file: f]]}
    """)
    assert tree() == {"f": b"a,b\n"}


@pytest.mark.system
def test_an_update_keeps_the_owner_and_set_id_bits(sandbox, given_files, converge):
    given_files({"f": b"old"})
    path = sandbox.work / "f"
    os.chown(path, 4242, 4243)
    path.chmod(0o4755)
    converge("file.managed", contents="new")
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o7777) == (4242, 4243, 0o4755)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("listed", [False, True])
def test_an_https_source_is_downloaded_once(converge, tree, web, listed):
    web.routes.update({"/tool": b"v1", "/SUMS": f"{'0' * 64}  other\r\n{sha256(b'v1')} *tool\r\n".encode()})
    source_hash = f"{web.url}/SUMS" if listed else f"sha256={sha256(b'v1')}"
    converge("file.managed", source=f"{web.url}/tool", source_hash=source_hash, keep_source=False)
    assert tree() == {"f": b"v1"}
    assert [request.path for request in web.requests].count("/tool") == 1


@pytest.mark.parametrize(("source_hash", "cause"), [(sha256(b"v1"), "does not match"), (None, "source_hash")])
def test_an_unverified_download_is_not_installed(sandbox, given_files, tree, web, source_hash, cause):
    given_files({"f": b"old"})
    web.routes["/tool"] = b"tampered"
    result = sandbox.state("file.managed", sandbox.work / "f", source=f"{web.url}/tool", source_hash=source_hash)
    assert (result["result"], tree()) == (False, {"f": b"old"})
    assert cause in result["comment"]


def test_backups_are_listed_newest_first_and_restored_with_their_mode(sandbox, tree):
    path = str(sandbox.work / "f")
    for contents, mode in (("1", 600), ("22", 644), ("333", 644)):
        sandbox.state("file.managed", path, contents=contents, mode=mode, backup="minion")
    assert {key: each["Size"] for key, each in sandbox.call("file.list_backups", path).items()} == {0: 3, 1: 2}
    assert sandbox.call("file.restore_backup", path, 1)["result"] is True
    assert tree(modes=True) == {"f": (b"1\n", 0o600)}
    assert sandbox.call("file.list_backups", path)[0]["Size"] == 4
    assert sandbox.run("file.restore_backup", path, 9).retcode == 1
    sandbox.call("file.delete_backup", path, 0)
    assert len(sandbox.call("file.list_backups", path)) == 2


@pytest.mark.parametrize(
    ("old", "arguments", "written"),
    [
        (None, {"dataset": {"b": [1], "a": "1"}}, b"a: '1'\nb:\n- 1\n\n"),
        (None, {"dataset": {"a": None}, "formatter": "json"}, b'{\n  "a": null\n}\n'),
        (
            b"\xef\xbb\xbfa: {x: 1}\r\n",
            {"dataset": {"a": {"z": 2}}, "merge_if_exists": True},
            b"a:\r\n  x: 1\r\n  z: 2\r\n",
        ),
    ],
)
def test_serialize(given_files, converge, tree, old, arguments, written):
    given_files({"f": old} if old else {})
    converge("file.serialize", **arguments)
    assert tree()["f"].rstrip() == written.rstrip()


@pytest.mark.parametrize(("function", "source"), [("file.managed", "d/a"), ("file.recurse", "d")])
def test_an_argument_that_nothing_reads_is_named(sandbox, function, source):
    sandbox.write("states/d/a", "x")
    result = sandbox.state(function, sandbox.work / "f", source=f"salt://{source}", colour="red", backup=".bak")
    assert ["colour" in result["warnings"][0], "No backup" in result["warnings"][1]] == [True, True]
