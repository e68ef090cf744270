import base64
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from natron.errors import CommandError, ConfigError
from natron.fileserver.backends import open_backends
from natron.fileserver.remote import RemoteFiles
from natron.fileserver.service import FileService
from tests.support.sources import FileLink, Repo, master_opts, run_runner
from tests.support.sshd import running_sshd
from tests.support.web import running_web

pytestmark = pytest.mark.system
PASSWORD = "it's $ecret \\n"


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("git") / "repo")
    repo.first = repo.commit({"salt/motd": "tagged"})
    repo.git("tag", "-a", "v1", "-m", "One")
    repo.commit({"salt/motd": "base", "README": "readme"})
    repo.commit({"salt/motd": "dev"}, branch="dev")
    repo.commit({"salt/motd": "feature"}, branch="feature/x")
    return repo


def served(sandbox, *remotes, **settings):
    return master_opts(sandbox, fileserver_backend=["gitfs", "roots"], gitfs_remotes=list(remotes), **settings)


def read(opts, path, saltenv="base"):
    local = open_backends(opts).local_path(path, saltenv)
    return local and Path(local).read_bytes().decode()


def test_branches_tags_and_commits_are_environments(sandbox, repo):
    sandbox.write("states/motd", "from roots")
    sandbox.write("states/other", "from roots")
    opts = served(sandbox, repo.url, gitfs_root="salt")
    assert run_runner(opts, "fileserver.envs").value == ["base", "dev", "feature/x", "v1"]
    envs = ("base", "dev", "feature/x", "v1", repo.first[:10], "absent", "--all")
    assert [read(opts, "motd", each) for each in envs] == ["base", "dev", "feature", "tagged", "tagged", None, None]
    assert run_runner(opts, "fileserver.file_list").value == ["motd", "other"]
    assert run_runner(opts, "fileserver.file_list", backend="-roots").value == ["motd"]


def test_settings_go_from_global_to_remote_to_environment(sandbox, repo):
    own = [{"base": "dev"}, {"mountpoint": "salt://app"}, {"saltenv": [{"prod": [{"mountpoint": "live"}]}]}]
    saltenvs = [{"prod": [{"ref": "v1"}, {"mountpoint": "unused"}]}]
    opts = served(sandbox, {repo.url: own}, gitfs_root="salt", gitfs_mountpoint="unused", gitfs_saltenv=saltenvs)
    assert (read(opts, "app/motd"), read(opts, "live/motd", "prod")) == ("dev", "tagged")
    assert open_backends(opts).envs() == ["base", "feature/x", "master", "prod"]


@pytest.mark.parametrize(
    ("options", "envs", "by_env"),
    [
        ({"saltenv_whitelist": ["base", r"v\d"]}, ["base", "v1"], {"dev": None, "v1": "tagged"}),
        ({"saltenv_blacklist": ["feature/*"]}, ["base", "dev", "v1"], {"feature/x": None}),
        ({"ref_types": ["branch"]}, ["base", "dev", "feature/x"], {"v1": None}),
        ({"disable_saltenv_mapping": True}, ["base"], {"dev": None, "base": "base"}),
        ({"all_saltenvs": "dev"}, ["base", "dev", "feature/x", "v1"], {"any": "dev", "base": "dev"}),
        ({"fallback": "v1"}, ["base", "dev", "feature/x", "v1"], {"any": "tagged", "dev": "dev"}),
    ],
)
def test_which_environments_are_exposed(sandbox, repo, options, envs, by_env):
    opts = served(sandbox, {repo.url: [options]})
    assert open_backends(opts).envs() == envs
    assert {saltenv: read(opts, "salt/motd", saltenv) for saltenv in by_env} == by_env


def test_updates_reach_minions_and_an_outage_keeps_the_last_commit(sandbox):
    repo = Repo(sandbox.root / "repo")
    repo.commit({"motd": "one"})
    repo.git("branch", "doomed")
    opts = served(sandbox, repo.url)
    link = FileLink(opts)

    def motd():
        return Path(RemoteFiles(link, str(sandbox.root / "cache")).local_path("motd", "base")).read_text()

    assert motd() == "one"
    repo.commit({"motd": "two"})
    repo.git("branch", "-D", "doomed")
    assert (link.service.update_interval, link.service.update()) == (60, [])
    assert (motd(), link.request("files.envs")) == ("two", ["base"])
    run_runner(opts, "fileserver.clear_cache")
    assert motd() == "two"
    shutil.rmtree(repo.folder)
    outcome = run_runner(opts, "fileserver.update")
    assert (outcome.retcode, motd()) == (1, "two")
    assert f"Cannot fetch {repo.url}" in outcome.value


def test_a_pinned_commit_keeps_its_files_while_it_is_in_use(sandbox):
    repo = Repo(sandbox.root / "repo")
    repo.commit({"motd": "one"})
    opts = served(sandbox, repo.url, gitfs_base=repo.git("rev-parse", "HEAD").strip())
    repo.commit({"motd": "two"})
    motd = Path(open_backends(opts).local_path("motd", "base"))
    os.utime(motd.parent, (0, 0))
    assert open_backends(opts, fetch=False).local_path("motd", "base") == str(motd)
    assert (FileService(opts).update(), motd.read_text()) == ([], "one")


def test_a_masterless_minion_fetches_for_itself(sandbox):
    repo = Repo(sandbox.root / "repo")
    sandbox.configure(fileserver_backend=["git"], gitfs_remotes=[repo.url])
    for text in ("one", "two"):
        repo.commit({"motd": text})
        assert sandbox.call("cp.get_file_str", "salt://motd") == text


def test_files_are_served_as_committed_and_links_stay_in_the_repository(sandbox):
    secret = sandbox.write("pillar/secret", "secret")
    repo = Repo(sandbox.root / "repo")
    (repo.folder / "salt").mkdir()
    (repo.folder / "salt/shared").symlink_to("../text")
    (repo.folder / "salt/out").symlink_to(secret)
    (repo.folder / "away").symlink_to(secret.parent)
    repo.commit({"text": "a\n", ".gitattributes": "text text eol=crlf\n"})
    opts = served(
        sandbox, {repo.url: [{"root": "salt"}]}, {repo.url: [{"root": "away"}]}, fileserver_followsymlinks=True
    )
    assert [read(opts, path) for path in ("shared", "out", "secret")] == ["a\n", None, None]
    assert open_backends(opts).list_files("base") == ["shared"]


def test_a_remote_that_was_never_fetched_is_an_error_not_an_empty_tree(sandbox):
    with pytest.raises(CommandError, match="Cannot fetch"):
        read(served(sandbox, f"file://{sandbox.root}/absent"), "motd")


@pytest.mark.parametrize(
    ("options", "message"),
    [([{"mountpiont": "a"}], "Did you mean 'mountpoint'"), ([{"root": "../x"}], "cannot contain"), ("x", "malformed")],
)
def test_bad_options_stop_the_master_from_starting(sandbox, options, message):
    with pytest.raises(ConfigError, match=message):
        FileService(served(sandbox, {"file:///repo": options}))


@pytest.fixture
def git_commands(sandbox, monkeypatch):
    """The file in which a wrapper notes every git command line."""
    log = sandbox.root / "commands"
    wrapper = sandbox.write("bin/git", f'#!/bin/sh\necho "$@" >> {log}\nexec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    return log


def assert_kept_secret(opts, git_commands, secret):
    written = [git_commands, *(path for path in Path(opts.paths.cache).rglob("*") if path.is_file())]
    assert "fetch" in git_commands.read_text()
    assert not [path for path in written if secret.encode() in path.read_bytes()]


def test_https_with_a_password(sandbox, repo, git_commands):
    def smart_http(request):
        if request.headers.get("authorization") != f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}":
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        path, _, query = request.path.partition("?")
        cgi = {"GIT_PROJECT_ROOT": str(repo.folder.parent), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path}
        cgi |= {
            "QUERY_STRING": query,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.headers.get("content-type", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=request.body, env=cgi, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        return 200, dict(line.split(": ", 1) for line in head.decode().splitlines()), body

    with running_web(sandbox.root) as web:
        web.routes["/repo/"] = smart_http
        url, login = f"{web.url}/repo", {"user": "me", "password": PASSWORD}
        assert "certificate" in run_runner(served(sandbox, {url: [login]}), "fileserver.update").value
        wrong = run_runner(
            served(sandbox, url.replace("://", "://me:wrong@"), ca_bundle=web.ca_bundle), "fileserver.update"
        )
        assert "Authentication failed" in wrong.value and "wrong" not in wrong.value + git_commands.read_text()
        opts = served(sandbox, {url: [login, {"ca_bundle": web.ca_bundle}]})
        assert run_runner(opts, "fileserver.update").value is True
        plain = served(sandbox, {url.replace("https", "http"): [login]})
        assert "insecure_auth" in run_runner(plain, "fileserver.update").value
    assert read(opts, "README") == "readme"
    assert_kept_secret(opts, git_commands, "$ecret")


def test_ssh_with_a_key_and_its_passphrase(sandbox, repo, git_commands):
    with running_sshd(sandbox.root / "sshd") as sshd:
        url = f"ssh://{sshd.user}@127.0.0.1:{sshd.port}{repo.folder}"
        login = {"privkey": sshd.new_key("locked", PASSWORD), "passphrase": PASSWORD, "known_hosts": sshd.known_hosts}

        def update(**changes):
            return run_runner(served(sandbox, {url: [login | changes]}), "fileserver.update").value

        assert "Host key verification failed" in update(known_hosts=sandbox.write("work/none", ""))
        assert "Permission denied" in update(passphrase="wrong")
        assert update(privkey=sshd.key, passphrase=None) is True
        assert update() is True
    opts = served(sandbox, {url: [login]})
    assert read(opts, "README") == "readme"
    assert_kept_secret(opts, git_commands, "$ecret")


def test_a_damaged_or_lost_file_of_a_checkout_is_written_again(sandbox, repo):
    opts = served(sandbox, repo.url)
    local = Path(open_backends(opts).local_path("salt/motd", "base"))
    local.write_bytes(bytes(4))
    assert read(opts, "salt/motd") == "base"
    shutil.rmtree(local.parent)
    assert read(opts, "salt/motd") == "base"
