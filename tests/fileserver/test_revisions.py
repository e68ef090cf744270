import os
import subprocess
from pathlib import Path

import pytest

from natron.errors import CommandError, UsageError
from natron.fileserver.revisions import open_revisions
from natron.node.pillar import render_pillar
from tests.support.sources import Repo, master_opts

pytestmark = pytest.mark.system
TOP = "base: {'*': [site]}"


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({"salt/top.sls": TOP, "salt/motd": "old", "pillar/top.sls": TOP, "pillar/site.sls": "port: 1"})
    repo.commit({"salt/motd": "new", "pillar/site.sls": "port: 2"}, branch="topic")
    return repo


def rooted(sandbox, folder, **settings):
    roots = {"file_roots": {"base": [folder / "salt"]}, "pillar_roots": {"base": [folder / "pillar"]}}
    return master_opts(sandbox, **roots | settings)


def seen(opts, *names, path="motd"):
    """A served file and the pillar, at each revision."""
    with open_revisions(opts, list(map(str, names))) as revisions:
        files = [each.states().local_path(path, "base") for each in revisions]
        pillars = [render_pillar(each.opts, "web1", {}) for each in revisions]
        assert not any(pillar.errors for pillar in pillars)
        return [(file and Path(file).read_text(), pillar.data) for file, pillar in zip(files, pillars, strict=True)]


def snapshot(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in (folder, *folder.rglob("*"))}


def test_revisions_and_the_work_tree_are_read_and_nothing_is_written(sandbox, repo):
    (repo.folder / "salt/motd").write_text("edited")
    opts, before = rooted(sandbox, repo.folder), snapshot(repo.folder)
    expected = [("old", {"port": 1}), ("new", {"port": 2}), ("old", {"port": 1}), ("edited", {"port": 2})]
    assert seen(opts, "master", "topic", "topic~1", repo.folder) == expected
    assert snapshot(repo.folder) == before
    with open_revisions(opts, ["master"]) as [revision]:
        local = revision.states().local_path("motd", "base")
        assert revision.original(local) == str(repo.folder / "salt/motd")
    assert not os.path.exists(local)


@pytest.mark.parametrize("name", ["absent", "--output=x", "master:salt", "master..topic"])
def test_a_name_that_is_no_revision_is_refused(sandbox, repo, name):
    with pytest.raises(UsageError, match="neither a folder nor a revision"):
        seen(rooted(sandbox, repo.folder), name)


def test_a_name_that_is_a_revision_and_a_folder_of_states_is_refused(sandbox, repo, monkeypatch):
    monkeypatch.chdir(repo.folder)
    (repo.folder / "master").mkdir()
    assert seen(rooted(sandbox, repo.folder), "master") == [("old", {"port": 1})]
    repo.git("branch", "salt")
    with pytest.raises(UsageError, match="both a folder and a revision"):
        seen(rooted(sandbox, repo.folder), "salt")


def test_links_submodules_globs_and_ignored_files_are_as_in_a_checkout(sandbox, repo, tmp_path):
    formula = Repo(tmp_path / "formula")
    formula.commit({"inner/motd": "first"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", formula.url, "formulas/a")
    (repo.folder / "salt/linked").symlink_to("../shared")
    files = {"shared/motd": "shared", "formulas/b/other": "b", ".gitignore": "private.sls\n"}
    repo.commit(files | {"pillar/site.sls": "include: [private]"})
    (repo.folder / "pillar/private.sls").write_text("key: 1")
    (repo.folder / "formulas/a/inner/motd").write_text("second")
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    subprocess.run(["git", *identity, "commit", "-qam", "Two"], cwd=repo.folder / "formulas/a", check=True)
    repo.git("rm", "-rq", "formulas/b")
    repo.git("commit", "-am", "Move on")
    roots = {"base": [repo.folder / "salt", repo.folder / "formulas/*"]}
    opts = rooted(sandbox, repo.folder, file_roots=roots, fileserver_followsymlinks=True)
    assert seen(opts, "topic~", "topic", path="inner/motd") == [("first", {"key": 1}), ("second", {"key": 1})]
    assert [text for text, _ in seen(opts, "topic~", "topic", path="other")] == ["b", None]
    assert seen(opts, "topic", path="linked/motd") == [("shared", {"key": 1})]
    repo.git("submodule", "deinit", "-f", "formulas/a")
    with pytest.raises(CommandError, match="submodule"):
        seen(opts, "topic")


def test_a_repository_that_lacks_the_revision_is_used_as_it_is(sandbox, repo, tmp_path):
    other = Repo(tmp_path / "other")
    other.commit({"top.sls": TOP, "site.sls": "port: 3"})
    opts = rooted(sandbox, repo.folder, pillar_roots={"base": [other.folder]})
    assert seen(opts, "master", "topic") == [("old", {"port": 3}), ("new", {"port": 3})]


@pytest.mark.parametrize("branch", ["master", "__env__"])
def test_git_remotes_serve_the_revision_as_base(sandbox, repo, branch):
    remotes = {"gitfs_remotes": [repo.url], "gitfs_root": "salt", "gitfs_ref_types": ["branch"]}
    pillar = [{"git": [{f"{branch} {repo.url}": [{"root": "pillar"}]}]}]
    opts = master_opts(sandbox, fileserver_backend=["gitfs"], ext_pillar=pillar, **remotes)
    assert seen(opts, "master", "topic") == [("old", {"port": 1}), ("new", {"port": 2})]
    repo.commit({"salt/motd": "just pushed"})
    assert seen(opts, "topic") == [("just pushed", {"port": 2})]


def test_external_pillars_that_read_the_repository_move_with_it(sandbox, repo):
    for text in ("a", "b"):
        repo.commit({"tree/hosts/web1/key": text})
    opts = rooted(sandbox, repo.folder, ext_pillar=[{"file_tree": {"root_dir": str(repo.folder / "tree")}}])
    assert [pillar["key"] for _, pillar in seen(opts, "topic~", "topic")] == ["a", "b"]


def test_a_folder_is_a_copy_of_what_holds_the_roots_or_else_the_state_tree(sandbox, tmp_path):
    for name in ("srv", "a", "b"):
        sandbox.write(f"{name}/salt/top.sls", TOP)
        sandbox.write(f"{name}/salt/motd", name)
    for name in ("srv", "b"):
        sandbox.write(f"{name}/pillar/top.sls", TOP)
        sandbox.write(f"{name}/pillar/site.sls", f"of: {name}")
    root = sandbox.root
    opts = rooted(sandbox, root / "srv")
    assert seen(opts, root / "a", root / "b") == [("a", {}), ("b", {"of": "b"})]
    assert seen(opts, root / "a/salt", root / "b/salt") == [("a", {"of": "srv"}), ("b", {"of": "srv"})]
