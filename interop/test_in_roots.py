"""Each extension and its server share a throwaway root that has no network, so nothing here can reach a cloud."""

import json
import sys

import pytest

from interop.roots import check_table, extend, start
from tests.support.chroot import DebianRoot
from tests.support.daemons import IMAGE, engine_root
from tests.support.databases import conda
from tests.support.master import NATRON, until


def test_acme_on_pebble():
    with DebianRoot("pebble", "certbot", "openssl") as root:
        extend(root, "acme")
        root.sh("""
            openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost \
                -keyout /tmp/key.pem -out /usr/local/share/ca-certificates/pebble.crt
            update-ca-certificates
            echo '127.0.0.1 shop.test' >>/etc/hosts
        """)
        files = {"certificate": "/usr/local/share/ca-certificates/pebble.crt", "privateKey": "/tmp/key.pem"}
        root.write(
            "/tmp/pebble.json", json.dumps({"pebble": {"listenAddress": "127.0.0.1:14000", "httpPort": 80, **files}})
        )
        start(root, 14000, "env PEBBLE_VA_NOSLEEP=1 PEBBLE_WFE_NONCEREJECT=0 pebble -config /tmp/pebble.json")
        root.check_converges(
            ("acme.cert", "shop.test", {"email": "ops@shop.test", "server": "https://localhost:14000/dir"}),
            holds="openssl x509 -in /etc/letsencrypt/live/shop.test/cert.pem -noout -issuer | grep Pebble",
        )
        assert root.call("acme.certs") == ["shop.test"]
        check_table(root, "acme")


def test_zfs_on_zfs_fuse():
    with DebianRoot("zfs-fuse") as root:
        extend(root, "zfs")
        root.sh("mknod /dev/fuse c 10 229; truncate -s 128M /tmp/disk")
        root.sh("zfs-fuse --no-daemon --no-kstat-mount >/tmp/log 2>&1 &")
        until(lambda: root.succeeds("zpool list"))
        root.check_converges(
            ("zpool.present", "tank", {"layout": ["/tmp/disk"], "config": {"import": False}}), holds="zpool list tank"
        )
        wanted = {"properties": {"compression": "gzip"}}
        # In a dry run this extension gives True, with the changes that it would make.
        assert root.state("zfs.filesystem_present", "tank/home", test=True, **wanted)["changes"]
        assert not root.succeeds("zfs list tank/home")
        assert root.state("zfs.filesystem_present", "tank/home", **wanted)["changes"]
        assert root.sh("zfs get -H -o value compression tank/home") == "gzip"
        assert not root.state("zfs.filesystem_present", "tank/home", **wanted)["changes"]
        assert root.call("zfs.exists", "tank")
        check_table(root, "zfs")


def test_ldap_on_slapd():
    with DebianRoot("slapd", "ldap-utils") as root:
        extend(root, "ldap")
        settings = """
            include /etc/ldap/schema/core.schema
            moduleload /usr/lib/ldap/back_mdb.so
            database mdb
            suffix o=shop
            rootdn cn=admin,o=shop
            rootpw trial
            directory /tmp
        """
        root.write("/tmp/slapd.conf", settings)
        start(root, 389, "slapd -f /tmp/slapd.conf -h ldap://127.0.0.1 -d 0")
        login = {"url": "ldap://127.0.0.1", "bind": {"method": "simple", "dn": "cn=admin,o=shop", "password": "trial"}}
        values = {"objectClass": ["organization"], "o": ["shop"], "description": ["First"]}
        root.check_life_cycle(
            ("ldap.managed", "shop", {"connect_spec": login, "entries": [{"o=shop": [{"replace": values}]}]}),
            holds="ldapsearch -x -H ldap://127.0.0.1 -b o=shop | grep 'description: First'",
            drift="ldapdelete -x -H ldap://127.0.0.1 -D cn=admin,o=shop -w trial o=shop",
        )
        assert list(root.call("ldap3.search", login, "o=shop")) == ["o=shop"]
        assert root.call("ldap.search", "o=shop", dn="o=shop", server="127.0.0.1")["count"] == 1
        check_table(root, "ldap")


def test_boto3_on_moto():
    with DebianRoot() as root:
        home = extend(root, "boto3", "--with", "moto==5.2.5 flask flask-cors")
        start(root, 5000, f"env PYTHONPATH={home} {sys.executable} -m moto.server -H 127.0.0.1 -p 5000")
        endpoint = {"AWS_ENDPOINT_URL": "http://127.0.0.1:5000", "AWS_EC2_METADATA_DISABLED": "true"}
        login = {"profile": {"region": "us-east-1", "keyid": "trial", "key": "trial"}}
        # This sets the environment of the root's one worker, and so of every later call. Making a client sends nothing.
        aim = """
            import os
            from salt.utils.boto3mod import get_connection

            def at(variables, profile):
                os.environ.update(variables)
                return get_connection("sqs", profile=profile).meta.endpoint_url
        """
        root.write("/sandbox/states/_modules/aim.py", aim)
        root.call("saltutil.sync_modules")
        assert root.call("aim.at", endpoint, **login) == endpoint["AWS_ENDPOINT_URL"]

        def has(service, question, word):
            client = f"boto3.client('{service}', 'us-east-1', aws_access_key_id='trial', aws_secret_access_key='trial')"
            variables = " ".join(f"{name}={value}" for name, value in endpoint.items())
            script = f"import boto3; print({client}.{question}())"
            return f'{variables} PYTHONPATH={home} {sys.executable} -c "{script}" | grep {word}'

        root.check_life_cycle(
            ("boto3_sqs.present", "orders", login),
            holds=has("sqs", "list_queues", "orders"),
            absent=("boto3_sqs.absent", "orders", login),
        )
        network = {"cidr_block": "192.0.2.0/24", **login}
        root.check_converges(("boto3_vpc.present", "shop", network), holds=has("ec2", "describe_vpcs", "192.0.2.0"))
        root.check_converges(("boto3_iam.user_present", "clerk", login), holds=has("iam", "list_users", "clerk"))
        assert root.call("sys.list_functions", "boto3_elasticache")  # It needs salt.utils.boto3mod in order to load.
        check_table(root, "boto3")


@pytest.fixture(scope="module")
def cluster():
    """The API of Kubernetes, with nothing that would run a pod."""
    folder = conda("kubernetes-server=1.34.3", "etcd=3.4.16", "kubernetes-helm=4.2.0")
    with DebianRoot("curl", folders=[folder]) as root:
        root.sh(f"""
            ln -s {folder}/bin/helm /usr/local/bin
            openssl genrsa -out /tmp/accounts.key
            echo trial,admin,1,system:masters >/tmp/tokens
        """)
        start(root, 2379, f"{folder}/bin/etcd --data-dir /tmp/etcd")
        options = (
            "--etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 "
            "--endpoint-reconciler-type=none --cert-dir=/tmp/certs --token-auth-file=/tmp/tokens "
            "--service-account-issuer=https://localhost --service-account-key-file=/tmp/accounts.key "
            "--service-account-signing-key-file=/tmp/accounts.key"
        )
        start(root, 6443, f"{folder}/bin/kube-apiserver {options}")
        until(lambda: root.succeeds(kube("namespaces/default")))
        config = {
            "clusters": [
                {"name": "a", "cluster": {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}}
            ],
            "users": [{"name": "a", "user": {"token": "trial"}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        }
        root.write("/root/.kube/config", json.dumps(config), mode=0o600)
        root.configure(**{"kubernetes.kubeconfig": "/root/.kube/config", "kubernetes.context": "a"})
        root.watched = ("etc",)  # Helm keeps its caches in /root.
        yield root


def kube(path):
    return f"curl -fsk -H 'Authorization: Bearer trial' https://127.0.0.1:6443/api/v1/{path}"


def test_kubernetes_on_its_api_server(cluster):
    extend(cluster, "kubernetes")
    cluster.check_converges(("kubernetes.namespace_present", "shop"), holds=kube("namespaces/shop"))
    source = {"source": "salt://map.yaml", "template": "jinja", "template_context": {"tier": "front"}}
    cluster.write("/sandbox/states/map.yaml", "data:\n  who: {{ grains.id }}-{{ tier }}")
    cluster.check_converges(
        ("kubernetes.configmap_present", "web", {"namespace": "shop", **source}),
        holds=kube("namespaces/shop/configmaps/web") + " | grep sandbox-front",
    )
    assert cluster.state("kubernetes.configmap_absent", "web", namespace="shop")["changes"]
    # Only a controller would finish the deletion, and none runs here.
    assert "deletionTimestamp" in cluster.sh(kube("namespaces/shop/configmaps/web"))
    check_table(cluster, "kubernetes")


def test_helm_on_the_same(cluster):
    extend(cluster, "helm")
    cluster.write("/tmp/chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
    cluster.write("/tmp/chart/templates/map.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: charted}}")
    assert cluster.state("helm.release_present", "first", chart="/tmp/chart", test=True)["result"] is None
    assert not cluster.succeeds(kube("namespaces/default/configmaps/charted"))
    assert cluster.state("helm.release_present", "first", chart="/tmp/chart")["result"]
    assert cluster.succeeds(kube("namespaces/default/configmaps/charted"))
    assert [each["name"] for each in cluster.call("helm.list")] == ["first"]
    check_table(cluster, "helm")


def test_dockermod_on_podman():
    with engine_root() as root:
        extend(root, "dockermod")
        root.check_converges(("docker_volume.present", "data"), holds="podman volume exists data")
        assert root.state("docker_volume.absent", "data", test=True)["result"] is None
        assert root.succeeds("podman volume exists data")
        assert root.state("docker_volume.absent", "data")["changes"]
        assert root.state("docker_network.present", "shop")["changes"]
        assert root.succeeds("podman network exists shop")
        box = {"image": IMAGE, "command": "sleep 999", "network_mode": "none", "shutdown_timeout": 0}
        result = root.state("docker_container.running", "web", **box)
        assert result["result"], result["comment"]
        assert root.sh("podman inspect -f '{{.State.Status}}' web") == "running"
        assert root.call("dockerng.list_containers") == ["web"]
        check_table(root, "dockermod")


def test_zabbix_on_its_front_end():
    with DebianRoot("zabbix-frontend-php", "zabbix-server-pgsql", "php-cli", "php-pgsql", "postgresql") as root:
        extend(root, "zabbix")
        root.sh("""
            service postgresql start
            su postgres -c "psql -c \\"create user zabbix password 'trial'\\" -c 'create database zabbix owner zabbix'"
            cd /usr/share/zabbix-server-pgsql
            zcat schema.sql.gz images.sql.gz data.sql.gz | PGPASSWORD=trial psql -q1 -h 127.0.0.1 zabbix zabbix
        """)
        settings = {
            "TYPE": "POSTGRESQL",
            "SERVER": "127.0.0.1",
            "DATABASE": "zabbix",
            "USER": "zabbix",
            "PASSWORD": "trial",
        }
        lines = "".join(f"$DB['{name}'] = '{value}';\n" for name, value in settings.items())
        root.write("/etc/zabbix/zabbix.conf.php", f"<?php\n{lines}")
        start(root, 8080, "php -S 127.0.0.1:8080 -t /usr/share/zabbix")
        url = "http://127.0.0.1:8080/api_jsonrpc.php"
        root.configure(zabbix={"url": url, "user": "Admin", "password": "zabbix"})

        def has(table, column, name):
            return f"su postgres -c 'psql zabbix -c \"select {column} from {table}\"' | grep {name}"

        root.check_converges(("zabbix_hostgroup.present", "Shop"), holds=has("hstgrp", "name", "Shop"))
        host = {"host": "web1", "groups": ["Shop"], "interfaces": [{"web1": [{"ip": "127.0.0.1"}, {"type": "agent"}]}]}
        # With Zabbix 6 the extension never finds a host's interfaces right, so a second run is not quiet.
        assert root.state("zabbix_host.present", "web1", **host)["changes"]
        root.check_converges(("zabbix_host.absent", "web1"), holds=has("hosts", "host", "web1"), after=False)
        check_table(root, "zabbix")


def test_mongodb():
    folder = conda("mongodb=8.3.7")
    with DebianRoot(folders=[folder]) as root:
        home = extend(root, "mongodb")
        start(root, 27017, f"{folder}/bin/mongod --bind_ip 127.0.0.1 --dbpath /tmp")
        script = "import pymongo; print(pymongo.MongoClient().shop.command('usersInfo'))"
        root.check_life_cycle(
            ("mongodb_user.present", "clerk", {"passwd": "trial", "database": "shop", "roles": ["read"]}),
            holds=f'PYTHONPATH={home} {sys.executable} -c "{script}" | grep clerk',
            absent=("mongodb_user.absent", "clerk", {"database": "shop", "host": "localhost", "port": 27017}),
        )
        check_table(root, "mongodb")


def test_influxdb():
    with DebianRoot("influxdb") as root:
        extend(root, "influxdb")
        start(root, 8086, "env INFLUXDB_REPORTING_DISABLED=true influxd")
        root.check_life_cycle(
            ("influxdb_database.present", "metrics"),
            holds="grep -a metrics /var/lib/influxdb/meta/meta.db",
            absent=("influxdb_database.absent", "metrics"),
        )
        assert root.state("influxdb_user.present", "clerk", passwd="trial")["result"]
        assert root.succeeds("grep -a clerk /var/lib/influxdb/meta/meta.db")
        check_table(root, "influxdb")


def test_zookeeper():
    with DebianRoot("zookeeper") as root:
        extend(root, "zookeeper")
        start(root, 2181, "/usr/share/zookeeper/bin/zkServer.sh start-foreground")
        root.configure(
            zookeeper={"hosts": "127.0.0.1:2181", "scheme": "digest", "username": "clerk", "password": "trial"}
        )
        root.check_life_cycle(
            (
                "zookeeper.present",
                "/tier",
                {"value": "front", "acls": [{"username": "clerk", "password": "trial", "allperms": True}]},
            ),
            holds="/usr/share/zookeeper/bin/zkCli.sh -server 127.0.0.1 ls / | grep -w tier",
            absent=("zookeeper.absent", "/tier"),
        )
        check_table(root, "zookeeper")


def test_virt_on_libvirts_test_driver():
    with DebianRoot("libvirt0") as root:
        extend(root, "virt")
        root.configure(virt={"connection": {"uri": "test:///default"}})
        assert root.call("virt.list_domains") == ["test"]
        assert root.call("virt.vm_state", "test") == {"test": "running"}
        assert root.state("virt.powered_off", "test", test=True)["changes"]
        assert root.state("virt.powered_off", "test")["result"]
        check_table(root, "virt")


def test_grafana_without_a_server():
    with DebianRoot() as root:
        extend(root, "grafana")
        root.configure(grafana_version=4, grafana={"grafana_url": "http://127.0.0.1:3000", "grafana_token": "trial"})
        result = root.state("grafana4_org.present", "shop", test=True)
        assert result["result"] is False and "Connection refused" in result["comment"]
        check_table(root, "grafana")


def call_with_returner(root, returner, arguments):
    root.sh(f"{NATRON} call -c /sandbox/conf --return={returner} {arguments}")


def test_redis():
    with DebianRoot("redis-server") as root:
        extend(root, "redis")
        start(root, 6379, "redis-server --bind 127.0.0.1 --save ''")
        where = {"host": "127.0.0.1", "port": 6379, "db": 0}
        root.configure(**{f"redis.{key}": value for key, value in where.items()}, kv={"driver": "redis", **where})
        assert root.state("redis.string", "colour", value="red")["changes"]
        assert not root.state("redis.string", "colour", value="red")["changes"]
        assert root.sh("redis-cli get colour") == root.call("redis.get_key", "colour") == "red"
        assert root.call("sdb.get", "sdb://kv/colour") == b"red"

        call_with_returner(root, "redis", "test.echo kept")
        key = until(lambda: root.sh("redis-cli keys 'ret:*'"))
        assert json.loads(root.sh(f"redis-cli hget {key} sandbox"))["return"] == "kept"

        root.sh("""redis-cli set sandbox '{"tier": "front"}'""")
        root.configure(ext_pillar=[{"redis": {"function": "key_json"}}])
        assert root.call("pillar.get", "tier") == "front"
        check_table(root, "redis")


def test_mysql_on_mariadb():
    with DebianRoot("mariadb-server") as root:
        extend(root, "mysql")
        root.sh("service mariadb start")
        where = {
            "unix_socket": "/run/mysqld/mysqld.sock",
            "host": "localhost",
            "user": "root",
            "pass": "",
            "db": "mysql",
        }
        root.configure(**{f"mysql.{key}": value for key, value in where.items()})
        clerk = "mariadb --no-defaults -h127.0.0.1 -uclerk -ptrial -Ne 'show databases'"
        root.check_converges(("mysql_database.present", "shop"), holds="mariadb shop -e 'select 1'")
        root.check_converges(("mysql_user.present", "clerk", {"host": "127.0.0.1", "password": "trial"}), holds=clerk)
        rights = {"grant": "select", "database": "shop.*", "user": "clerk", "host": "127.0.0.1"}
        root.check_converges(("mysql_grants.present", "rights", rights), holds=f"{clerk} | grep shop")

        login = {"host": "127.0.0.1", "port": 3306, "user": "clerk", "pass": "trial", "db": "shop"}
        root.configure(mysql=login, ext_pillar=[{"mysql": {"row": {"query": "SELECT 'who', %s", "depth": 1}}}])
        assert root.call("pillar.get", "row") == {"who": "sandbox"}
        check_table(root, "mysql")


def test_apache():
    with DebianRoot("apache2", "curl") as root:
        extend(root, "apache")
        config = [{"Location": {"this": "/trial", "SetHandler": "server-status"}}]
        path = "/etc/apache2/conf-enabled/trial.conf"
        root.check_converges(("apache.configfile", path, {"config": config}), holds=f"test -s {path}")
        root.sh("service apache2 start")
        assert "Scoreboard" in root.sh("curl -fs http://127.0.0.1/trial?auto")
        assert root.call("apache.version").startswith("Apache/2.4")
        check_table(root, "apache")


def test_prometheus_on_the_node_exporter():
    with DebianRoot("prometheus-node-exporter", "curl") as root:
        extend(root, "prometheus")
        collectors = "--collector.disable-defaults --collector.textfile --collector.textfile.directory=/tmp"
        start(root, 9100, f"prometheus-node-exporter {collectors}")
        root.configure(**{"prometheus_textfile.filename": "/tmp/salt.prom"})
        root.write("/sandbox/states/trial.sls", "a: test.succeed_with_changes\nb: test.nop")
        call_with_returner(root, "prometheus_textfile", "state.apply trial")
        metrics = root.sh("curl -fs http://127.0.0.1:9100/metrics")
        assert "salt_states_total 2" in metrics
        assert "salt_states_changed 1" in metrics
