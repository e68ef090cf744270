"""`natron ssh` against real sshd processes on loopback. Each host is a folder of its own on this machine."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.fleet import RunningFleet
from tests.support.master import NATRON, until
from tests.support.sshd import running_sshd

pytestmark = pytest.mark.system
BARE_PYTHON = os.path.realpath(sys.executable)


class Site(RunningFleet):
    def __init__(self, root, sshd):
        super().__init__(root, auto_accept=False, ssh_config_file=str(root / "ssh_config"))
        self.sshd = sshd
        self.write("ssh_config", f"UserKnownHostsFile {sshd.known_hosts}\nGlobalKnownHostsFile /dev/null\n")

    def roster(self, **hosts):
        usual = {"host": "127.0.0.1", "port": self.sshd.port, "priv": str(self.sshd.key), "python": BARE_PYTHON}
        entries = {name: usual | {"thin_dir": str(self.root / name)} | own for name, own in hosts.items()}
        self.write("conf/roster", json.dumps(entries))

    def ssh(self, *args, status=0):
        done = self.cli("ssh", "--out=json", "--static", *args)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with running_sshd(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture(scope="module")
def site(tmp_path_factory, sshd):
    return Site(tmp_path_factory.mktemp("site"), sshd)


def test_a_highstate_converges_with_one_upload_and_only_the_hosts_own_pillar(site):
    site.roster(web={"grains": {"role": "front"}}, db={})
    site.write("pillar/top.sls", "base: {web: [web], db: [db]}")
    for name in ("web", "db"):
        site.write(f"pillar/{name}.sls", f"word: only-for-{name}\n7: seven")
    site.write("states/top.sls", "base: {'*': [motd]}")
    site.write("states/_modules/local.py", "def shout(text):\n    print('noise')\n    return text.upper()")
    site.write("states/motd.j2", "{{ salt['local.shout'](pillar.word) }} {{ pillar[7] }} {{ grains.get('role') }}")
    motd = f"{site.root}/{{{{ grains.id }}}}.motd"
    site.write("states/motd.sls", f"{motd}: {{file.managed: [source: 'salt://motd.j2', template: jinja]}}")

    def changed(*args):
        return [
            bool(state["changes"]) for run in site.ssh("*", "state.apply", *args).values() for state in run.values()
        ]

    assert changed("test=True") == [True, True]
    [engine] = (site.root / "web/engines").iterdir()
    uploaded = engine.stat().st_ino
    assert changed() == [True, True]
    assert changed() == [False, False]
    assert (site.root / "web.motd").read_text() == "ONLY-FOR-WEB seven front"
    assert engine.stat().st_ino == uploaded
    kept = (path for path in (site.root / "web").rglob("*") if path.is_file())
    assert not any(b"only-for-db" in path.read_bytes().lower() for path in kept)


def test_the_mine_runs_each_hosts_own_functions_once(site, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        counting = {"mine_function": "cmd.run", "cmd": f"echo ran >>{tmp_path}/runs; echo roster", "python_shell": True}
        private = {"mine_function": "test.echo", "text": "for db", "allow_tgt": "db"}
        site.roster(
            web={"mine_functions": {"word": counting, "private": private}},
            db={},
            down={"port": closed.getsockname()[1]},
        )
        site.write("pillar/top.sls", "base: {'*': [mine]}")
        site.write("pillar/mine.sls", "mine_functions: {word: [mine_function: test.echo, pillar]}")
        done = site.cli("ssh", "--out=json", "--static", "-L", "web,db", "mine.get", "[wd][eb]*", "word,private")
        words = {"word": {"web": "roster", "db": "pillar"}}
        assert json.loads(done.stdout) == {"web": words, "db": words | {"private": {"web": "for db"}}}
        assert (tmp_path / "runs").read_text() == "ran\n"
        assert "down gave no mine entries" in site.ssh("db", "mine.get", "d*", "word", status=20)["db"]
    assert "gives the mine entry test.ping" in site.ssh("db", "mine.get", "db", "test.ping", status=20)["db"]


def test_the_engine_runs_with_no_c_extension(site):
    site.roster(web={})
    site.ssh("web", "test.ping")
    for extension in (site.root / "web/engines").rglob("*.so"):
        extension.unlink()
    site.write("states/plain.sls", f"{site.root}/plain: {{file.managed: [contents: '{{{{ grains.os }}}}']}}")
    assert site.ssh("web", "state.apply", "plain")
    assert (site.root / "plain").read_text().strip() == site.ssh("web", "grains.get", "os")["web"]


def test_raw_commands_need_no_python_and_functions_say_that_they_do(site):
    site.roster(old={"python": "/no/python"})
    assert site.ssh("old", "-r", "echo out; echo err >&2; exit 3", status=20) == {
        "old": {"retcode": 3, "stdout": "out\n", "stderr": "err\n"}
    }
    assert "no Python 3.11 or later" in site.ssh("old", "test.ping", status=20)["old"]


def test_an_unknown_or_changed_host_key_is_refused(site, tmp_path):
    known = tmp_path / "known_hosts"
    site.roster(web={"ssh_options": [f"UserKnownHostsFile={known}"]})
    assert "trust new hosts with -i" in site.ssh("web", "-r", "true", status=20)["web"]
    site.ssh("web", "-i", "-r", "true")
    other = Path(f"{site.sshd.new_key('other', authorised=False)}.pub").read_text()
    known.write_text(f"[127.0.0.1]:{site.sshd.port} {other}")
    for flags in ((), ("-i",)):
        assert "HAS CHANGED" in site.ssh("web", *flags, "-r", f"touch {tmp_path}/ran", status=20)["web"]
    assert not (tmp_path / "ran").exists()


def test_a_silent_host_delays_no_other(site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        site.roster(stuck={"port": silent.getsockname()[1], "timeout": 250}, web={})
        argv = [NATRON, "ssh", "-c", site.root / "conf", "--out=txt", "*", "test.ping"]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as running:
            first = running.stdout.readline()
            silent.accept()[0].close()
            rest = running.stdout.read()
    assert (first, rest[:7], running.returncode) == ("web: True\n", "stuck: ", 20)


def test_a_jump_host_a_passphrase_and_the_users_ssh_config_are_obeyed(site, tmp_path):
    with running_sshd(tmp_path / "inner") as inner:
        config = f"""
            UserKnownHostsFile {site.sshd.known_hosts} {inner.known_hosts}
            HostName 127.0.0.1
            Host gate
                Port {site.sshd.port}
                IdentityFile {site.sshd.key}
            Host inner
                Port {inner.port}
                ProxyJump gate
            """
        own = Site(tmp_path / "site", inner)
        own.write("ssh_config", config)
        key, passphrase = inner.new_key("locked", "it's $secret"), "it's $secret"
        answer = own.ssh(
            "--roster=sshconfig", "--priv", key, "--priv-passwd", passphrase, "inner", "-r", "echo $SSH_CONNECTION"
        )
        assert answer["inner"]["stdout"].split()[-1] == str(inner.port)


def test_a_folder_that_others_can_write_is_not_run_from(site):
    site.roster(open={})
    (site.root / "open").mkdir()
    (site.root / "open").chmod(0o777)
    assert "nobody else can write" in site.ssh("open", "test.ping", status=20)["open"]


def test_bootstrap_installs_and_enrols_a_minion(sshd, tmp_path):
    with Site(tmp_path, sshd) as site:
        site.roster(fresh={"minion_opts": {"enable_fqdns_grains": False}})
        try:
            installed = site.ssh("--bootstrap", "--install-root", tmp_path / "top", "fresh")["fresh"]
            assert installed["command"] == f"{tmp_path}/top/usr/local/bin/natron"
            assert site.call("fresh", "grains.get", "pythonexecutable").startswith(f"{tmp_path}/top/opt/natron")
            assert "already a minion" in site.ssh("--bootstrap", "fresh")["fresh"]
        finally:
            with contextlib.suppress(FileNotFoundError):
                pid_file = tmp_path / "top/var/run/natron/minion.pid"
                os.kill(int(pid_file.read_text()), signal.SIGTERM)
                until(lambda: not pid_file.exists())
