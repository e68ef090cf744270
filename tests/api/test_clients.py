"""The Python clients, scripts written for Salt's, and logins on the command line."""

import asyncio
import os
import subprocess
import textwrap

import pytest

from natron.client import (
    AsyncClient,
    AuthenticationError,
    Client,
    CommandError,
    NoMatchError,
    RefusedError,
    Result,
    Started,
)
from tests.support.api import SECRET
from tests.support.master import NATRON


class Awaited:
    """Lets one test drive `AsyncClient` as it does `Client`."""

    def __init__(self, runner, config_dir):
        self._run, self._client = runner.run, AsyncClient(config_dir)

    def __getattr__(self, name):
        async def call(*args, **kwargs):
            made = getattr(self._client, name)(*args, **kwargs)
            return [each async for each in made] if hasattr(made, "__aiter__") else await made

        return lambda *args, **kwargs: self._run(call(*args, **kwargs))


@pytest.fixture(params=["blocking", "asyncio"])
def client(request, api):
    with asyncio.Runner() as runner:
        folder = api.master.root / "conf"
        made = Client(folder) if request.param == "blocking" else Awaited(runner, folder)
        yield made
        made.close()


def test_both_clients_have_the_same_methods():
    assert {name for name in vars(Client) if name[0] != "_"} == {name for name in vars(AsyncClient) if name[0] != "_"}


def test_a_client_runs_and_follows_jobs(client):
    assert client.minions() == {"db1": True, "web1": True}
    results = client.run(["web1", "gone"], "test.echo", kwargs={"text": "hello"})
    assert (results["web1"].ok, results["web1"].value, results["gone"].state) == (True, "hello", "offline")
    steps = [type(each) for each in client.stream("*", "test.ping", batch=1) if isinstance(each, Started | Result)]
    assert steps == [Started, Result, Started, Result]

    before = client.last_event_id()
    job = client.start("id:db1", "test.echo", ["later"], target_type="grain")
    assert [each.value for each in client.follow(job.jid) if isinstance(each, Result)] == ["later"]
    events = client.events(f"salt/job/{job.jid}/*", after=before, timeout=1)
    assert [event.tag.split("/")[3] for event in events] == ["new", "ret"]
    assert client.runner("test.arg", [1])["args"] == [1]
    assert client.wheel("key.name_match", ["db*"]) == {"minions": ["db1"]}


def test_a_client_names_its_faults(client):
    with pytest.raises(NoMatchError):
        client.run("nothing", "test.ping")
    with pytest.raises(CommandError, match=r"no\.such"):
        client.runner("no.such")
    with pytest.raises(TypeError, match="kwargs"):
        client.run("*", "state.apply", test=True)
    with pytest.raises(AuthenticationError):
        client.login("sharedsecret", "webber", "wrong")
    client.login("sharedsecret", "webber", SECRET)
    assert client.run("web1", "test.ping")["web1"].value is True
    with pytest.raises(RefusedError):
        client.run("db1", "test.ping")


def test_a_script_written_for_salt_runs(api, tmp_path):
    (api.master.root / "conf/minion").write_text(f"root_dir: {tmp_path}\nid: here\nfile_client: local\n")
    script = """
        import sys
        import salt.client, salt.config, salt.runner

        print(salt.client.LocalClient().cmd(sys.argv[2], "test.echo", ["hi"]))
        opts = salt.config.master_config("/etc/salt/master")
        print(salt.runner.RunnerClient(opts).cmd("manage.up"))
        print(salt.client.Caller().cmd("grains.get", "id"))
        print(salt.client.Caller(mopts=salt.config.minion_config("minion") | {"id": "other"}).cmd("grains.get", "id"))
        raise ValueError("mine")
    """
    (tmp_path / "job.py").write_text(textwrap.dedent(script))
    done = api.master.cli("script", tmp_path / "job.py", "--target", "db1")
    assert done.stdout.splitlines() == ["{'db1': 'hi'}", "['db1', 'web1']", "here", "other"], done.stderr
    assert (done.returncode, done.stderr.count("File "), done.stderr.splitlines()[-1]) == (1, 1, "ValueError: mine")


def test_a_login_on_the_command_line_gives_up_the_local_users_rights(api, tmp_path):
    def natron(command, *args, typed=""):
        argv = [NATRON, command, "-c", api.master.root / "conf", *args]
        env = os.environ | {"HOME": str(tmp_path)}
        return subprocess.run(argv, input=typed, env=env, capture_output=True, text=True, timeout=60)

    assert (
        "password is wrong" in natron("exec", "-a", "sharedsecret", "db1", "test.ping", typed="guest-cli\nno\n").stderr
    )
    done = natron("exec", "-a", "sharedsecret", "-T", "db1", "test.ping", typed=f"guest-cli\n{SECRET}\n")
    assert done.stdout.split() == ["db1:", "True"]
    assert (tmp_path / ".natron_tokens").stat().st_mode & 0o077 == 0
    for command in (["exec", "db1", "grains.items"], ["run", "jobs.list_jobs"], ["key", "-L"]):
        refused = natron(*command)
        assert (refused.returncode, "guest-cli may not" in refused.stderr) == (1, True), refused.stderr
    assert "user: guest-cli" in natron("api", "--list-tokens").stdout
    assert natron("api", "--revoke-tokens", "guest-cli").stdout == "Tokens revoked: 1\n"
    assert "expired or revoked" in natron("exec", "db1", "test.ping").stderr
