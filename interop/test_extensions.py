"""Extensions whose servers come from conda-forge, and listen on this machine's loopback."""

import json
import subprocess

import httpx

from natron.cli.demo.playground import free_port
from tests.support.fleet import RunningFleet
from tests.support.master import NATRON, until
from tests.support.opensearch import unstarted_opensearch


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

    vault = httpx.Client(base_url=f"{url}/v1", headers={"X-Vault-Token": "trial"}, trust_env=False)
    vault.post("/sys/mounts/pki", json={"type": "pki"}).raise_for_status()
    vault.post("/pki/root/generate/internal", json={"common_name": "Trial", "ttl": "700h"}).raise_for_status()
    vault.post("/pki/roles/web", json={"allow_any_name": True}).raise_for_status()
    output("openssl", "genrsa", "-out", key := minion.work / "key.pem")
    arguments = f"common_name: shop.test, role_name: web, private_key: {key}, ttl: 400h"
    check_converges(minion, f"{minion.work}/cert.pem: {{vault_pki.certificate_managed: [{arguments}]}}")
    assert "Trial" in output("openssl", "x509", "-in", minion.work / "cert.pem", "-noout", "-issuer")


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


def test_elasticsearch_on_opensearch(minion):
    install(minion.config_dir, "elasticsearch==1.2.3", "--with", "elasticsearch==7.13.4")
    with unstarted_opensearch() as server:
        server.launch()
        server.wait_until_up()
        minion.configure(elasticsearch={"host": f"127.0.0.1:{server.port}"})
        assert call(minion, "elasticsearch.index_create", "orders")
        assert server.ask("GET", "orders").is_success
        assert call(minion, "elasticsearch.index_exists", "orders")
