"""Unmodified Salt minions. NATRON_TEST_SALT names another release than the one that CI installs."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from natron.wire.from_operator import ListAgents
from tests.support.master import NATRON, until
from tests.support.postgres import running_postgres
from tests.support.salt_minions import RELEASE, RealSaltMinion, SaltsMaster, free_port, salt_commands

pytestmark = pytest.mark.platforms

VERSION = 2 if RELEASE in ("3007.0", "3007.1") else 3
PROXY = "minion" if RELEASE >= "3008" else "proxy"
"""The dummy proxy of Salt 3008 does not start, under Salt's own master either."""
SERVICES = """
    import os, signal, subprocess

    def _pid_file(name):
        return os.path.join(__opts__["root_dir"], name + ".pid")

    def available(name):
        return name in __opts__["test_services"]

    def status(name):
        return os.path.exists(_pid_file(name))

    def restart(name):
        stop(name)
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with open(_pid_file(name), "w") as file:
            file.write(str(subprocess.Popen(__opts__["test_services"][name], start_new_session=True, **quiet).pid))
        return True

    def stop(name):
        if status(name):
            with open(_pid_file(name)) as file:
                pid = int(file.read())
            os.unlink(_pid_file(name))
            try:
                (os.killpg if name == "salt-minion" else os.kill)(pid, signal.SIGTERM)
            except ProcessLookupError:
                pass
        return True

    def enabled(name):
        return os.path.exists(_pid_file(name) + ".enabled")

    def enable(name):
        open(_pid_file(name) + ".enabled", "w").close()
        return True

    def disable(name):
        if enabled(name):
            os.unlink(_pid_file(name) + ".enabled")
        return True
"""


def start(master, name, /, **settings):
    master.minions.append(minion := RealSaltMinion(master, name, salt_commands(), **settings).start())
    return minion


def wait_for(master, *names):
    for name in names:
        until(lambda name=name: master.fleet.targets(name).get(name))


def call(master, name, fun, *args, **kwargs):
    returned = master.fleet.returns(name, fun, args, kwargs=kwargs, timeout=30)[name]
    assert returned.state == "done", returned.value
    return returned.value


def git_tree(folder):
    folder.mkdir()
    (folder / "motd.sls").write_text(f"{folder.parent}/motd: {{file.managed: [source: salt://motd.txt]}}")
    (folder / "motd.txt").write_text("from git\n")
    script = "git init -qb master . && git add . && git -c user.name=t -c user.email=t@example.org commit -qm tree"
    subprocess.run(script, shell=True, cwd=folder, check=True)
    return f"file://{folder}"


def test_a_minion_and_a_proxy_over_tcp_with_a_signed_master_key(tmp_path):
    (tops := tmp_path / "tops").write_text("#!/bin/sh\necho 'classes: [motd]'\n")
    tops.chmod(0o755)
    settings = {
        "transport": "tcp",
        "master_sign_pubkey": True,
        "auto_accept": True,
        "minimum_auth_version": VERSION,
        "fileserver_backend": ["gitfs"],
        "gitfs_remotes": [git_tree(tmp_path / "repository")],
        "master_tops": {"ext_nodes": str(tops)},
        "file_recv": True,
        "peer": {"web": ["test.echo"]},
        "peer_run": {"web": ["manage.present"]},
    }
    with SaltsMaster(tmp_path, **settings) as master:
        (tmp_path / "pillar/top.sls").write_text("base: {router: [router]}")
        (tmp_path / "pillar/router.sls").write_text("proxy: {proxytype: dummy}")
        cursor = master.fleet.request("events.cursor")
        master.fleet.wheel("key.export_to_salt")
        (pki := tmp_path / "keys").mkdir()
        shutil.copy(tmp_path / "etc/salt/pki/master/master_sign.pub", pki)
        finger = master.fleet.wheel("key.finger_master")["local"]["salt.pub"]
        strict = {"verify_master_pubkey_sign": True, "sign_pub_messages": True, "master_finger": finger}
        for name, role, own in (
            ("web", "minion", {"beacons": {"memusage": [{"percent": "0%"}]}}),
            ("router", PROXY, {}),
        ):
            minion = RealSaltMinion(master, name, salt_commands(), role, transport="tcp", **strict, **own)
            shutil.copytree(pki, minion.config / "pki" / role)
            master.minions.append(minion.start())
        wait_for(master, "web", "router")

        assert call(master, "web", "publish.publish", "router", "test.echo", "hi", timeout=30) == {"router": "hi"}
        assert call(master, "web", "publish.runner", "manage.present") == ["router", "web"]
        planned = master.cli("plan", "web", "--detailed-exitcode")
        assert (planned.returncode, f"~ {tmp_path}/motd (file.managed in motd)" in planned.stdout) == (2, True)
        assert master.cli("rollout", "web", "state.apply", "--check", "test.ping").returncode == 0
        assert (tmp_path / "motd").read_text() == "from git\n"
        (tmp_path / "blob").write_bytes(blob := os.urandom(1 << 20))
        assert master.cli("cp", "--chunked", "web", tmp_path / "blob", tmp_path / "copy").returncode == 0
        assert call(master, "web", "cp.push", str(tmp_path / "copy")) is True
        assert next(tmp_path.glob("var/cache/natron/master/minions/web/files/**/copy")).read_bytes() == blob
        tags = {event.tag for event in master.events_after(cursor, "salt/minion/*", "salt/beacon/*")}
        assert tags == {"salt/minion/web/start", "salt/minion/router/start", "salt/beacon/web/memusage/"}


def test_a_minion_of_two_masters_runs_each_job_once_and_outlives_either(tmp_path):
    with running_postgres() as postgres:
        shared = {"store": postgres.url(postgres.new_database()), "auto_accept": True, "minimum_auth_version": VERSION}
        shared |= {"port": free_port(), "publish_port": free_port()}
        a, b = (SaltsMaster(tmp_path / f"{n}", id=f"m{n}", interface=f"127.0.0.{n}", **shared) for n in (1, 2))
        with a, b:
            start(b, "web", master=[a.address, b.address])
            wait_for(a, "web"), wait_for(b, "web")
            for master in (a, b):
                call(master, "web", "cmd.run", f"echo ran >> {tmp_path}/trace")
            for stopped, other in ((a, b), (b, a)):
                stopped.stop()
                until(lambda other=other: other.fleet.returns("web", "test.ping", timeout=2)["web"].value is True)
                stopped.start()
            assert (tmp_path / "trace").read_text() == "ran\nran\n"


def test_a_minion_becomes_native_and_goes_back_with_no_key_accepted(tmp_path):
    with SaltsMaster(tmp_path, minimum_auth_version=VERSION) as master:
        finger = master.fleet.wheel("key.finger_master")["local"]["salt.pub"]
        web = start(master, "web", grains={"role": "shop"}, master_finger=finger)
        until(lambda: master.fleet.wheel("key.accept", "web"))
        wait_for(master, "web")
        # A module stands in for the host's service manager, and starts the real daemons.
        (own := web.root / "etc/natron").mkdir()
        (own / "modules").mkdir()
        (own / "modules/service.py").write_text(SERVICES.replace("\n    ", "\n"))
        services = {"salt-minion": web.argv, "natron-minion": [NATRON, "minion", "-c", str(own)]}
        settings = {"root_dir": str(web.root), "module_dirs": [str(own / "modules")], "test_services": services}
        (own / "minion").write_text(json.dumps(settings))
        (web.root / "salt-minion.pid").write_text(str(web.process.pid))
        command = f"command={NATRON} adopt -c {own} --salt-config {web.config}"

        def adopt(*options):
            done = master.cli("run", "manage.adopt", "web", *options, "--out=json")
            return done.returncode, json.loads(done.stdout)["web"], master.fleet.ask(ListAgents())["web"]["kind"]

        try:
            status, result, kind = adopt(f"command={sys.executable} -c 'exit(\"not installed\")'")
            assert (status, result["comment"], kind) == (1, "not installed", "salt")
            assert adopt(command, "test=True") == (
                0,
                {"result": None, "comment": "It can become a native minion"},
                "salt",
            )
            assert adopt(command) == (0, {"result": True, "comment": "It is now a native minion"}, "native")
            assert call(master, "web", "grains.get", "role") == "shop"
            until(lambda: web.process.poll() is not None)
            assert adopt(command, "back=True") == (0, {"result": True, "comment": "It is now a Salt minion"}, "salt")
            until(lambda: not (web.root / "natron-minion.pid").exists())
            assert sorted(path.name for path in web.root.glob("*.enabled")) == ["salt-minion.pid.enabled"]
            assert master.fleet.wheel("key.name_match", "*") == {"minions": ["web"]}
        finally:
            subprocess.run(["pkill", "-9", "-f", str(web.root)])
