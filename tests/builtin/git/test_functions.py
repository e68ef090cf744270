"""Each git function, checked with git itself."""

import subprocess
import tarfile

import pytest

from natron.errors import CommandError

pytestmark = pytest.mark.system


@pytest.fixture
def clone(sandbox, origin, target):
    """Clones the origin, and calls functions on that clone."""
    call = sandbox.context().call
    assert call("git.clone", str(sandbox.work), origin.url, "app")
    return lambda function, *args, **kwargs: call(function, str(target), *args, **kwargs)


def test_what_a_clone_holds(sandbox, clone, origin, git):
    branch, said = git("branch", "--show-current"), subprocess.check_output(["git", "--version"], text=True)
    assert sandbox.call("git.version") == said.split()[2]
    assert clone("git.is_worktree") and not sandbox.call("git.is_worktree", str(sandbox.work))
    assert clone("git.current_branch") == branch and clone("git.symbolic_ref", "HEAD") == f"refs/heads/{branch}"
    assert clone("git.revision") == clone("git.rev_parse", "HEAD") == origin.first
    clone("git.tag", "v1", message="First")
    assert (clone("git.list_tags"), clone("git.describe")) == (["v1"], "v1")
    assert clone("git.branch", "topic") and clone("git.list_branches") == [branch, "topic"]
    assert f"origin/{branch}" in clone("git.list_branches", remote=True)
    assert clone("git.archive", str(sandbox.work / "out.tar"), prefix="p/")
    with tarfile.open(sandbox.work / "out.tar") as archive:
        assert archive.getnames() == ["p", "p/app"]


def test_work_is_staged_stashed_discarded_merged_and_rebased(clone, origin, target, git):
    branch = git("branch", "--show-current")
    for name in ("app", "new", "other"):
        (target / name).write_text("two\n")
    assert clone("git.add", "new") == "add 'new'"
    assert clone("git.status") == {"modified": ["app"], "new": ["new"], "untracked": ["other"]}
    assert clone("git.diff", paths="app") == git("diff", "app") != ""
    clone("git.stash")
    assert git("status", "--short") == "?? other"
    clone("git.stash", "pop")
    clone("git.discard_local_changes")
    assert (target / "app").read_text() == "one"
    git("commit", "-m", "Add")
    clone("git.checkout", origin.first, opts="-b topic")
    assert clone("git.rm", "app") == "rm 'app'"
    git("commit", "-m", "Remove")
    assert clone("git.merge_base", [branch, "topic"]) == origin.first
    assert clone("git.merge_base", [branch, "topic"], is_ancestor=True) is False
    clone("git.rebase", branch)
    clone("git.checkout", branch)
    clone("git.merge", "topic", "--ff-only")
    assert git("log", "--format=%s", f"{origin.first}..") == "Remove\nAdd"


def test_what_travels_to_and_from_remotes(sandbox, clone, origin, git):
    second = origin.commit({"app": "two"})
    clone("git.pull", "--ff-only")
    clone("git.push", "origin", "HEAD:refs/heads/copy")
    assert git("ls-remote", "origin", "copy").split()[0] == git("rev-parse", "HEAD") == second
    urls = {"fetch": "https://example.org/a", "push": "https://example.org/b"}
    assert clone("git.remote_set", "https://me:word@example.org/a", "web", push_url=urls["push"]) == urls
    assert clone("git.remote_get", "web") == urls
    assert clone("git.remotes") == {"origin": {"fetch": origin.url, "push": origin.url}, "web": urls}
    found = sandbox.call("git.config_get_regexp", r"remote\.web\..*url", cwd=git("rev-parse", "--show-toplevel"))
    assert found == {"remote.web.url": [urls["fetch"]], "remote.web.pushurl": [urls["push"]]}
    clone("git.submodule", "add", [origin.url, "inner"])
    assert git("submodule", "status").split()[:2] == [second, "inner"]


def test_what_an_undo_calls_loses_no_later_work(clone, origin, target, git):
    second = origin.commit({"app": "two"})
    git("pull")
    git("tag", "v2")
    with pytest.raises(CommandError, match="another commit"):
        clone("git.move_back", origin.first, expected=origin.first)
    assert clone("git.move_back", origin.first, expected=second) and git("rev-parse", "HEAD") == origin.first
    with pytest.raises(CommandError, match="refs/tags/v2"):
        clone("git.restore_refs", {"refs/tags/v2": {"old": None, "new": origin.first}})
    assert clone("git.restore_refs", {"refs/tags/v2": {"old": None, "new": second}}) and git("tag") == ""
    (target / "notes").touch()
    with pytest.raises(CommandError, match="work of its own"):
        clone("git.remove_unused")
    (target / "notes").unlink()
    assert clone("git.remove_unused") and not target.exists()
