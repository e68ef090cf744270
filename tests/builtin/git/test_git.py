import base64
import subprocess
from functools import partial
from pathlib import Path

import pytest

from natron.errors import ArgumentError, CommandError
from tests.support.sources import Repo
from tests.support.web import running_web

pytestmark = pytest.mark.system


@pytest.fixture
def latest(sandbox, origin, target):
    return partial(sandbox.state, "git.latest", origin.url, target=str(target))


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def converges(run, target, **how):
    """A dry run predicts the changes and alters nothing, and a second run is quiet."""
    before = snapshot(target)
    predicted = run(test=True, **how)
    assert predicted["result"] is None and snapshot(target) == before, predicted
    applied, again = run(**how), run(**how)
    assert applied["result"] is True and predicted["changes"].items() <= applied["changes"].items(), applied
    assert (again["result"], again["changes"]) == (True, {}), again
    return applied["changes"]


def refused(result):
    assert result["result"] is False, result
    return result["comment"]


def test_a_fresh_clone_has_no_earlier_head(latest, target):
    assert latest()["result"] and not (target / ".git/ORIG_HEAD").exists()


def test_a_clone_follows_commits_and_tags_and_can_be_undone(sandbox, latest, origin, target, git):
    assert converges(latest, target) == {
        "new": f"{origin.url} => {target}",
        "revision": {"old": None, "new": origin.first},
    }
    second = origin.commit({"app": "two"})
    origin.git("tag", "-m", "Release", "v2")
    assert converges(latest, target) == {"revision": {"old": origin.first, "new": second}, "new_tags": ["v2"]}
    assert (target / "app").read_text() == "two"
    origin.git("tag", "-d", "v2")
    assert converges(latest, target) == {"deleted_tags": ["v2"]}
    origin.commit({"app": "three"})
    latest()
    assert sandbox.call("journal.undo", "last")["status"] == "undone"
    assert git("rev-parse", "HEAD") == second


def test_branches_tags_and_commit_ids(latest, origin, target, git):
    origin.git("tag", "-m", "Release", "v1")
    dev = origin.commit({"app": "dev"}, branch="dev")
    origin.git("checkout", "master")
    converges(latest, target, rev="v1")
    assert converges(latest, target, rev="dev", branch="dev") == {
        "revision": {"old": origin.first, "new": dev},
        "local branch": {"old": "master", "new": "dev"},
        "upstream": {"old": None, "new": "origin/dev"},
    }
    assert git("status", "-sb") == "## dev...origin/dev"
    assert "not a fast-forward" in refused(latest(rev=origin.first[:8]))
    assert converges(latest, target, rev=origin.first[:8], force_reset=True)["forced update"]
    assert (git("status", "-sb"), git("rev-parse", "HEAD")) == ("## dev", origin.first)


def test_local_work_is_lost_only_with_leave(latest, origin, target):
    latest()
    (target / "app").write_text("mine")
    for how in ({}, {"force_reset": "remote-changes"}):
        assert "uncommitted changes" in (result := latest(**how))["comment"] and result["changes"] == {}
    assert "force_checkout" in refused(latest(branch="other"))
    origin.commit({"app": "two"})
    assert "uncommitted changes" in refused(latest())
    assert (target / "app").read_text() == "mine"
    converges(latest, target, force_reset="remote-changes")
    (target / "app").write_text("mine")
    assert converges(latest, target, force_reset=True) == {"forced update": True}
    assert (target / "app").read_text() == "two"


def test_rewritten_history_needs_leave_to_fetch_and_to_reset(latest, origin, target, git):
    latest()
    origin.git("commit", "--amend", "-m", "Reworded")
    assert "force_fetch" in refused(latest())
    assert "force_reset" in refused(latest(force_fetch=True))
    assert git("rev-parse", "HEAD") == origin.first
    converges(latest, target, force_fetch=True, force_reset=True)
    assert git("log", "--format=%s") == "Reworded"


def test_a_dry_run_foresees_what_an_unfetched_commit_runs_into(latest, origin, target, git):
    latest()
    git("commit", "--allow-empty", "-m", "Own")
    new = origin.commit({"app": "two"})
    before = snapshot(target)
    assert "not a fast-forward" in refused(latest(test=True))
    assert latest(test=True, force_reset=True)["changes"]["forced update"]
    assert snapshot(target) == before and new not in git("cat-file", "--batch-all-objects", "--batch-check")
    latest(force_reset=True)
    origin.git("commit", "--amend", "-m", "Reworded")
    assert "force_fetch" in refused(latest(test=True, force_reset=True))


def test_bad_input_leaves_the_target_as_it_was(sandbox, latest, origin, target):
    for rev in ("nowhere", "abcdef12"):
        assert f"No revision matching '{rev}'" in refused(latest(rev=rev))
    assert "not a valid name" in refused(latest(rev="--help"))
    assert not target.exists()
    target.mkdir()
    (target / "data").write_text("precious")
    assert "force_clone" in refused(latest())
    refused(sandbox.state("git.latest", f"{origin.url}-gone", target=str(target), force_clone=True))
    assert (target / "data").exists()
    assert converges(latest, target, force_clone=True)["forced clone"]
    assert sorted(path.name for path in target.iterdir()) == [".git", "app"]


def test_force_clone_removes_nothing_until_the_clone_is_whole(latest, target):
    target.mkdir()
    (target / "data").write_text("precious")
    refused(latest(rev="abcdef12", force_clone=True))
    assert [path.name for path in target.iterdir()] == ["data"]


def test_force_never_removes_a_repository_of_the_other_kind(sandbox, latest, target):
    latest()
    assert "working tree" in refused(latest(bare=True, force_clone=True))
    assert "working tree" in refused(sandbox.state("git.present", target, force=True))
    assert (target / "app").exists()


@pytest.mark.parametrize("how", [{}, {"force_reset": True}])
@pytest.mark.parametrize(("mine", "theirs"), [("env", "env"), ("env/keys", "env"), ("env", "env/sample")])
def test_an_update_overwrites_no_ignored_file(latest, origin, target, how, mine, theirs):
    latest()
    (target / ".git/info/exclude").write_text("env\n")
    (target / mine).parent.mkdir(exist_ok=True)
    (target / mine).write_text("precious")
    origin.commit({theirs: "sample"})
    assert f"no copy of: {mine}" in refused(latest(**how))
    assert (target / mine).read_text() == "precious"


def test_a_bare_clone_keeps_what_was_pushed_to_it(latest, origin, target, git):
    latest(bare=True)
    git("update-ref", "refs/heads/master", own := git("commit-tree", "-m", "Own", "-p", "master", "master^{tree}"))
    assert "force_fetch" in refused(latest(bare=True)) and git("rev-parse", "master") == own
    converges(latest, target, bare=True, force_fetch=True)


@pytest.mark.parametrize("work", ["touch new", "git commit --allow-empty -m own", "echo own > app; git stash"])
def test_undo_leaves_a_clone_that_has_been_worked_in(sandbox, latest, target, work):
    latest()
    subprocess.run(["sh", "-c", work], cwd=target, check=True)
    assert "work of its own" in sandbox.call("journal.undo", "last")["steps"][0]["reason"]
    assert (target / ".git").exists()


def test_a_shallow_clone_stays_shallow(latest, origin, target, git):
    origin.commit({"app": "two"})
    converges(latest, target, depth=1, rev="master")
    origin.commit({"app": "three"})
    converges(latest, target, depth=1, rev="master")
    assert git("rev-list", "--count", "HEAD") == "2"


def test_an_empty_remote_a_moved_remote_and_fetching_alone(sandbox, tmp_path, target, git):
    empty = Repo(tmp_path / "empty")

    def run(url=empty.url, **how):
        return sandbox.state("git.latest", url, target=str(target), **how)

    converges(run, target)
    first = empty.commit({"a": "1"})
    converges(run, target)
    second = empty.commit({"a": "2"})
    assert converges(run, target, update_head=False) == {"fetched": second}
    assert git("rev-parse", "HEAD") == first
    assert converges(run, target, url=str(empty.folder))["remotes/origin"] == {
        "old": empty.url,
        "new": str(empty.folder),
    }


@pytest.mark.parametrize("kind", ["bare", "mirror"])
def test_bare_clones_follow_every_branch(latest, origin, target, git, kind):
    converges(latest, target, remote="up", **{kind: True})
    dev = origin.commit({"app": "dev"}, branch="dev")
    assert converges(latest, target, remote="up", **{kind: True}) == {"refs/heads/dev": {"old": None, "new": dev}}
    assert git("rev-parse", "dev") == dev


def test_submodules_are_kept_current(latest, origin, target, git, tmp_path):
    (library := Repo(tmp_path / "library")).commit({"code": "1"})
    origin.git("submodule", "add", library.url, "lib")
    origin.commit({})
    converges(latest, target, submodules=True)
    git("submodule", "deinit", "lib")
    assert converges(latest, target, submodules=True) == {"submodules": ["lib"]}
    assert (target / "lib/code").read_text() == "1"


def test_cloned_detached_and_present(sandbox, origin, target, git):
    dev = origin.commit({"app": "dev"}, branch="dev")
    cloned = partial(sandbox.state, "git.cloned", origin.url, target=str(target))
    converges(cloned, target)
    assert converges(cloned, target, branch="master") == {"branch": {"old": "dev", "new": "master"}}
    detached = partial(sandbox.state, "git.detached", origin.url, target=str(target))
    assert converges(detached, target, rev="dev") == {"HEAD": {"old": origin.first, "new": dev}}
    converges(detached, target, rev=origin.commit({"app": "later"}))
    assert git("branch", "--show-current") == "" and (target / "app").read_text() == "later"
    converges(partial(sandbox.state, "git.present", bare := sandbox.work / "new.git"), bare, shared="group")
    assert git("-C", bare, "config", "core.bare") == "true"


def test_a_web_login_is_sent_but_never_stored_or_shown(sandbox, origin, target, tmp_path, monkeypatch):
    origin.git("update-server-info")

    def serve(request):
        if request.headers.get("authorization") != f"Basic {base64.b64encode(b'ann:p@ss word').decode()}":
            return 401, {"WWW-Authenticate": "Basic"}, b""
        file = Path(origin.folder, ".git", request.path.partition("?")[0].removeprefix("/app/"))
        return (200, {}, file.read_bytes()) if file.exists() else (404, {}, b"")

    with running_web(tmp_path) as web:
        monkeypatch.setenv("GIT_SSL_CAINFO", web.ca_bundle)
        monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
        web.routes["/app/"], url = serve, f"{web.url}/app"
        run = lambda name=url, **how: sandbox.state("git.latest", name, target=str(target), **how)  # noqa: E731
        assert "Authentication failed" in refused(run(https_user="ann", https_pass="wrong"))
        converges(run, target, https_user="ann", https_pass="p@ss word")
        assert run(with_login := url.replace("//", "//ann:p%40ss%20word@"))["result"] is True
        assert sandbox.call("git.fetch", str(target), with_login) == {}
        assert "HEAD" in sandbox.call("git.ls_remote", str(target), with_login)
    for text in ((target / ".git/config").read_text(), (tmp_path / "trace").read_text()):
        assert "ss word" not in text and "ss%20word" not in text


def test_settings(sandbox, origin, tmp_path):
    repo = {"repo": str(origin.folder)}
    set_, unset = (partial(sandbox.state, name, "a.b") for name in ("git.config_set", "git.config_unset"))
    assert converges(set_, origin.folder, multivar=["-x", "y z"], **repo) == {
        "a.b": {"old": None, "new": ["-x", "y z"]}
    }
    assert origin.git("config", "--get-all", "a.b") == "-x\ny z"
    assert "Multiple values" in refused(unset(**repo))
    assert converges(unset, origin.folder, all=True, **repo) == {"a.b": {"unset": ["-x", "y z"]}}
    (tmp_path / "gitconfig").unlink()
    converges(set_, origin.folder, value=True, **{"global": True})
    assert (tmp_path / "gitconfig").read_text() == "[a]\n\tb = true\n"
    assert origin.git("config", "--global", "a.b") == "true"
    assert "global" in refused(set_(value=1))


def test_no_setting_reaches_a_command_line(sandbox, origin, tmp_path, monkeypatch):
    repo, config = {"repo": str(origin.folder)}, origin.folder / ".git/config"
    rewrite = "url.https://ann:hunter22@git.invalid/.insteadOf"
    config.write_text(before := f"# Kept\n{config.read_text()}")
    config.chmod(0o600)
    with monkeypatch.context() as traced:
        traced.setenv("GIT_TRACE", str(tmp_path / "trace"))
        for name, value in {rewrite: "https://git.invalid/", "http.extraHeader": "Authorization: hunter22"}.items():
            converges(partial(sandbox.state, "git.config_set", name), origin.folder, value=value, **repo)
            assert sandbox.call("git.config_get", name, str(origin.folder)) == value
        assert config.read_text().count("hunter22") == 2
        other = sandbox.state("git.config_unset", "url.https://bob:other@git.invalid/.insteadof", **repo)
        assert (other["result"], other["changes"]) == (True, {})
        for name in (rewrite, "http.extraHeader"):
            converges(partial(sandbox.state, "git.config_unset", name), origin.folder, **repo)
    assert (config.read_text(), config.stat().st_mode & 0o777) == (before, 0o600)
    assert "hunter22" not in (tmp_path / "trace").read_text()


def test_a_setting_is_spelled_as_git_would_and_respects_its_lock(sandbox, origin, tmp_path):
    values = ["plain", " edge ", 'a"b\\c', "semi;colon #", "two\nlines\t", "", "plain", "é"]
    (theirs := tmp_path / "theirs").write_bytes((config := origin.folder / ".git/config").read_bytes())
    for value in values:
        origin.git("config", "--file", str(theirs), "--add", "A.Sub.Key", value)
    assert sandbox.call("git.config_set", "A.Sub.Key", multivar=values, cwd=str(origin.folder)) == values
    assert config.read_bytes() == theirs.read_bytes()
    (lock := origin.folder / ".git/config.lock").touch()
    assert "config.lock" in refused(sandbox.state("git.config_set", "a.b", value="c", repo=str(origin.folder)))
    assert lock.exists() and config.read_bytes() == theirs.read_bytes()


def test_functions(sandbox, origin, target):
    def call(name, *args, **kwargs):
        return sandbox.call(f"git.{name}", str(target), *args, **kwargs)

    call("clone", origin.url)
    call("checkout", opts="-b work")
    for name in ("app", "new file", "stray"):
        (target / name).write_text("changed")
    call("add", "new file")
    assert call("status") == {"modified": ["app"], "new": ["new file"], "untracked": ["stray"]}
    assert "+changed" in call("diff", paths="app")
    call("commit", "Add a file")
    call("tag", "v9", message="Nine")
    call("push", "origin", "work")
    assert (call("current_branch"), call("describe"), call("list_tags")) == ("work", "v9", ["v9"])
    assert call("list_branches") == ["master", "work"]
    assert call("merge_base", refs="master,work", is_ancestor=True) is True
    assert sandbox.call("git.remote_refs", origin.url, heads=True)["refs/heads/work"] == call("revision")
    origin.commit({"b": "1"}, branch="next")
    assert call("fetch") == {"new branches": ["next"]}
    assert call("remotes") == {"origin": {"fetch": origin.url, "push": origin.url}}
    assert sandbox.call("git.config_set", "a.b", "c", cwd=str(target)) == ["c"]
    assert sandbox.call("git.config_get", "a.b", str(target)) == "c"
    with pytest.raises(CommandError, match="nowhere"):
        call("checkout", "nowhere")
    with pytest.raises(ArgumentError, match="identity"):
        call("pull", identiy="key")


@pytest.mark.system
def test_a_user_clones_over_ssh_with_a_served_key(root):
    root.sh("""
        mkdir -p /run/sshd /sandbox/states; useradd -m -p '*' git
        ssh-keygen -q -t ed25519 -N '' -f /sandbox/states/deploy
        /usr/sbin/sshd -o ListenAddress=127.0.0.1 -o KexAlgorithms=curve25519-sha256
        su git -c 'cd; git init -q app; cd app; touch f; git add f
            git -c user.name=T -c user.email=t@example.org commit -qm 1'
    """)
    assert root.state("ssh_auth.present", "key", user="git", source="salt://deploy.pub")["result"]
    assert root.state("ssh_known_hosts.present", "127.0.0.1", user="ann")["result"]
    how = {"target": "/home/ann/app", "user": "ann"}
    assert "Permission denied" in refused(root.state("git.latest", "git@127.0.0.1:app", **how))
    state = ("git.latest", "git@127.0.0.1:app", {**how, "identity": "salt://deploy"})
    root.check_converges(state, holds="test $(stat -c %U /home/ann/app/f) = ann")
    assert root.sh("find /tmp -user ann") == ""
