import getpass
import json
import subprocess

import httpx

from natron.cli.demo.playground import free_port
from tests.support.fleet import RunningFleet
from tests.support.master import NATRON, until


def output(*argv):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def install(config_dir, *arguments):
    output(NATRON, "extension", "-c", config_dir, "install", *arguments)


def call(minion, *arguments):
    """In a process of its own, since each extension brings its own libraries."""
    return json.loads(output(NATRON, "call", "-c", minion.config_dir, "--out=json", *arguments))["local"]


def check_converges(minion, sls):
    minion.write("states/trial.sls", sls)
    assert all(each["result"] is None for each in call(minion, "state.apply", "trial", "test=True").values())
    assert all(each["changes"] for each in call(minion, "state.apply", "trial").values())
    assert not any(each["changes"] for each in call(minion, "state.apply", "trial").values())


def test_vault_with_tokens_that_the_master_issues(root, serve, conda_bin):
    port = free_port()
    options = [f"-dev-listen-address=127.0.0.1:{port}", "-dev-root-token-id=trial", "-dev-no-store-token"]
    serve(port, conda_bin / "vault", "server", "-dev", *options)
    vault = httpx.Client(base_url=f"http://127.0.0.1:{port}/v1", headers={"X-Vault-Token": "trial"}, trust_env=False)
    until(lambda: vault.post("/secret/data/web1", json={"data": {"password": "for-web1"}}).is_success)
    vault.post("/secret/data/db1", json={"data": {"password": "for-db1"}}).raise_for_status()
    policy = 'path "secret/data/web1*" { capabilities = ["read", "create", "update"] }'
    vault.put("/sys/policy/minion-web1", json={"policy": policy}).raise_for_status()
    settings = {
        "vault": {
            "auth": {"method": "token", "token": "trial"},
            "server": {"url": f"http://127.0.0.1:{port}"},
            "policies": {"assign": ["minion-{minion}"]},
        },
        "peer_run": {".*": ["vault.get_config", "vault.generate_new_token"]},
        "ext_pillar": [{"vault": "secret/{minion}"}],
        "safe": {"driver": "vault"},
    }
    fleet = RunningFleet(root, **settings)
    daemon = fleet.new_daemon("web1")
    install(root / "conf", "--on-master", "vault==1.8.0")
    install(daemon.config_dir, "vault==1.8.0")
    with fleet:
        daemon.start()
        fleet.wait_up("web1")
        assert fleet.call("web1", "pillar.raw") == {"password": "for-web1"}
        assert fleet.call("web1", "vault.read_secret", "secret/web1", "password") == "for-web1"
        assert fleet.call("web1", "vault.write_secret", "secret/web1/made", word="new")
        assert vault.get("/secret/data/web1/made").json()["data"]["data"] == {"word": "new"}
        assert "permission denied" in fleet.run("web1", "vault.read_secret", "secret/db1").value
        assert fleet.cli("run", "sdb.get", "sdb://safe/secret/db1/password").stdout.strip() == "for-db1"


def test_vault_without_a_master(minion, serve, conda_bin):
    port = free_port()
    options = [f"-dev-listen-address=127.0.0.1:{port}", "-dev-root-token-id=trial", "-dev-no-store-token"]
    serve(port, conda_bin / "vault", "server", "-dev", *options)
    url = f"http://127.0.0.1:{port}"
    minion.configure(vault={"auth": {"method": "token", "token": "trial"}, "server": {"url": url}})
    install(minion.config_dir, "vault==1.8.0")
    check_converges(minion, """readers: {vault.policy_present: [rules: 'path "a" { capabilities = ["read"] }']}""")
    assert httpx.get(f"{url}/v1/sys/policy/readers", headers={"X-Vault-Token": "trial"}, trust_env=False).is_success


def test_redis(minion, serve):
    port = free_port()
    serve(port, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "")
    where = {"host": "127.0.0.1", "port": port, "db": 0}
    minion.configure(**{f"redis.{key}": value for key, value in where.items()}, kv={"driver": "redis", **where})
    install(minion.config_dir, "redis==1.0.2")
    minion.write("states/trial.sls", "colour: {redis.string: [value: red]}")
    assert all(each["changes"] for each in call(minion, "state.apply", "trial").values())
    assert not any(each["changes"] for each in call(minion, "state.apply", "trial").values())
    assert output("redis-cli", "-p", port, "get", "colour") == call(minion, "redis.get_key", "colour") == "red"
    assert call(minion, "sdb.get", "sdb://kv/colour") == "red"

    call(minion, "test.echo", "kept", "--return=redis")
    key = until(lambda: output("redis-cli", "-p", port, "keys", "ret:*"))
    assert json.loads(output("redis-cli", "-p", port, "hget", key, "sandbox"))["return"] == "kept"

    output("redis-cli", "-p", port, "set", "sandbox", '{"tier": "front"}')
    minion.configure(ext_pillar=[{"redis": {"function": "key_json"}}])
    assert call(minion, "pillar.get", "tier") == "front"


def test_mysql(minion, serve, root):
    port, common = free_port(), ["--no-defaults", f"--datadir={root}/db", f"--user={getpass.getuser()}"]
    output("mariadb-install-db", *common, "--auth-root-authentication-method=normal", "--skip-test-db")
    serve(port, "/usr/sbin/mariadbd", *common, "--bind-address=127.0.0.1", f"--port={port}", f"--socket={root}/sock")
    where = {"host": "127.0.0.1", "port": port, "user": "root", "pass": "", "db": "mysql"}
    minion.configure(**{f"mysql.{key}": value for key, value in where.items()})
    install(minion.config_dir, "mysql==1.1.0")
    sls = """
        shop: mysql_database.present
        clerk: {mysql_user.present: [host: 127.0.0.1, password: trial]}
        rights: {mysql_grants.present: [grant: select, database: shop.*, user: clerk, host: 127.0.0.1]}
    """
    check_converges(minion, sls)
    client = ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{port}", "-uclerk", "-ptrial", "-Ne"]
    assert "shop" in output(*client, "show databases")

    minion.configure(mysql=where, ext_pillar=[{"mysql": {"row": {"query": "SELECT 'who', %s", "depth": 1}}}])
    assert call(minion, "pillar.get", "row") == {"who": "sandbox"}


def test_consul(minion, serve, conda_bin):
    port = free_port()
    ports = {"http": port, "dns": -1, "grpc": -1, "serf_wan": -1, "serf_lan": free_port(), "server": free_port()}
    settings = minion.write("consul.json", json.dumps({"ports": ports, "disable_update_check": True}))
    serve(port, conda_bin / "consul", "agent", "-dev", "-bind=127.0.0.1", "-log-level=warn", f"-config-file={settings}")
    url = f"http://127.0.0.1:{port}"
    until(lambda: httpx.put(f"{url}/v1/kv/salt/tier", content="front", trust_env=False).is_success)
    minion.configure(**{"consul.url": url}, kv={"driver": "consul", "host": "127.0.0.1", "port": port})
    install(minion.config_dir, "consul==1.1.0")
    assert call(minion, "consul.put", "key=colour", "value=red")["res"]
    assert httpx.get(f"{url}/v1/kv/colour?raw", trust_env=False).text == "red"
    assert call(minion, "consul.get", "key=colour", "decode=True")["data"][0]["Value"] == "red"
    assert call(minion, "sdb.get", "sdb://kv/colour") == "red"

    minion.configure(site={"consul.host": "127.0.0.1", "consul.port": port}, ext_pillar=[{"consul": "site root=salt"}])
    assert call(minion, "pillar.get", "tier") == "front"


def test_apache(minion, serve, root):
    port, modules = free_port(), "/usr/lib/apache2/modules"
    install(minion.config_dir, "apache==1.0.1")
    sls = f"""
        {root}/httpd.conf:
          apache.configfile:
            - config:
              - LoadModule: mpm_event_module {modules}/mod_mpm_event.so
              - LoadModule: authz_core_module {modules}/mod_authz_core.so
              - LoadModule: status_module {modules}/mod_status.so
              - Listen: 127.0.0.1:{port}
              - ServerName: localhost
              - PidFile: {root}/pid
              - ErrorLog: {root}/log
              - Location: {{this: /status, SetHandler: server-status}}
    """
    check_converges(minion, sls)
    serve(port, "/usr/sbin/apache2", "-f", root / "httpd.conf", "-DFOREGROUND")
    assert "Scoreboard" in httpx.get(f"http://127.0.0.1:{port}/status?auto", trust_env=False).text
    assert call(minion, "apache.version").startswith("Apache/2.4")


def test_prometheus(minion, serve, root):
    port = free_port()
    collectors = ["--collector.disable-defaults", "--collector.textfile", f"--collector.textfile.directory={root}"]
    serve(port, "prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}", *collectors)
    minion.configure(**{"prometheus_textfile.filename": f"{root}/salt.prom"})
    install(minion.config_dir, "prometheus==2.2.0")
    minion.write("states/trial.sls", "a: test.succeed_with_changes\nb: test.nop")
    call(minion, "state.apply", "trial", "--return=prometheus_textfile")
    metrics = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
    assert "salt_states_total 2" in metrics
    assert "salt_states_changed 1" in metrics
