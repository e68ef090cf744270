"""The whole contract of RabbitMQ's and Supervisor's states, and their other functions. It takes minutes.

.venv/bin/pytest tests/by_hand/servers.py

`RELEASE=trixie` tries the RabbitMQ of that Debian.
"""

import json
import os

import pytest

from natron.errors import ArgumentError, CommandError
from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples
from tests.support.servers import server, start_rabbitmq, start_supervisor

PROCESSES = "supervisorctl status | awk '{print $1, $2}'"
SORTED = "import json, sys; print(*sorted(str([k, e]) for k, v in json.load(sys.stdin).items() for e in v), sep='\\n')"
DEFINITIONS = f'rabbitmqctl -q export_definitions - | {DebianRoot.python} -c "{SORTED}"'
PLUGINS = "tr -d '[].' < /etc/rabbitmq/enabled_plugins | tr , '\\n' | sort"
ALL = [".*"] * 3
URI = "amqp://ann:hidden-word@127.0.0.1:1"
OLD = {
    "vhosts": [{"name": "old", "metadata": {"description": "Stock", "tags": ["blue"]}}],
    "users": [
        {"name": "old", "tags": ["management"], "limits": {"max-connections": 3}, "password_hash": "5gwfHqvN"},
    ],
    "permissions": [{"user": "old", "vhost": "old", "configure": "^$", "write": "a", "read": "b"}],
    "topic_permissions": [{"user": "old", "vhost": "old", "exchange": "amq.topic", "write": "^x", "read": "^y"}],
    "queues": [{"vhost": "old", "name": "jobs", "durable": True, "auto_delete": False, "arguments": {}}],
    "bindings": [
        {"vhost": "old", "source": "amq.direct", "destination": "jobs", "destination_type": "queue"}
        | {"routing_key": "k", "arguments": {}}
    ],
    "policies": [{"vhost": "old", "name": "cap", "pattern": "j", "definition": {"max-length": 1}, "priority": 1}],
    "parameters": [
        {"vhost": "/", "component": "federation-upstream", "name": "old", "value": {"uri": URI}},
        {"vhost": "old", "component": "vhost-limits", "name": "limits", "value": {"max-queues": 9}},
    ],
}


def rabbit(function, name, arguments=None, label=""):
    return Example(f"rabbitmq_{function}", name, arguments or {}, shown_by=DEFINITIONS, label=label)


RABBITMQ = [
    rabbit("user.present", "new", {"password": "one word", "tags": "a b", "perms": [{"/": ALL}]}),
    rabbit("user.present", "old", {"password": "other", "tags": [], "perms": {"/": ALL, "old": ALL}}, "edit"),
    rabbit("user.absent", "old"),
    rabbit("vhost.present", "new"),
    rabbit("vhost.absent", "old"),
    rabbit("policy.present", "new", {"pattern": r"^(?!amq\.).*$", "definition": '{"max-length": 5}'}),
    rabbit("policy.present", "cap", {"pattern": "j", "definition": {"max-length": 2}, "vhost": "old"}, "edit"),
    rabbit("policy.absent", "cap", {"vhost": "old"}),
    rabbit("upstream.present", "new", {"uri": f"{URI} {URI}/b", "max_hops": 2, "trust_user_id": False}),
    rabbit("upstream.absent", "old"),
    Example("rabbitmq_plugin.enabled", "rabbitmq_shovel", shown_by=PLUGINS),
    Example(
        "rabbitmq_plugin.disabled", "rabbitmq_shovel", setup="rabbitmq-plugins enable rabbitmq_shovel", shown_by=PLUGINS
    ),
]


@pytest.fixture(scope="module")
def broker():
    with DebianRoot("rabbitmq-server", release=os.environ.get("RELEASE")) as root:
        assert "not running" in root.failure("rabbitmq_vhost.absent", "old")
        root.write("/etc/rabbitmq/enabled_plugins", "[rabbitmq_federation].\n")
        start_rabbitmq(root)
        root.sh("rabbitmqctl import_definitions", stdin=json.dumps(OLD))
        yield root


@pytest.fixture(scope="module")
def supervisor():
    with server() as root:
        start_supervisor(root)
        yield root


def publish(root, vhost, queue):
    message = f'rabbit_basic:publish(rabbit_misc:r(<<"{vhost}">>, exchange, <<>>), <<"{queue}">>, [], <<"hi">>).'
    root.sh(f"rabbitmqctl eval '{message}'")


@examples(RABBITMQ)
def test_rabbitmq_keeps_the_contract(broker, example):
    check_contract(broker, example)


def test_rabbitmq_functions(broker):
    call = broker.call
    assert "Added" in call("rabbitmq.add_user", "bob") and not call("rabbitmq.check_password", "bob", "")
    call("rabbitmq.change_password", "bob", "-new word")
    broker.sh("rabbitmqctl authenticate_user bob", stdin="-new word\n")
    call("rabbitmq.clear_password", "bob")
    assert not call("rabbitmq.check_password", "bob", "-new word")
    call("rabbitmq.set_user_tags", "bob", "a,b")
    call("rabbitmq.add_vhost", "--odd é")
    call("rabbitmq.set_permissions", "--odd é", "bob", read="^$")
    call("rabbitmq.set_policy", "--odd é", "p", "q", {"max-length": 3})
    assert call("rabbitmq.list_users")["bob"] == ["a", "b"]
    assert call("rabbitmq.list_permissions", "--odd é")["bob"]["read"] == "^$"
    assert call("rabbitmq.list_policies", "--odd é")["--odd é"]["p"]["definition"] == '{"max-length":3}'
    call("rabbitmq.delete_policy", "--odd é", "p")
    assert not call("rabbitmq.policy_exists", "--odd é", "p")
    assert call("rabbitmq.set_upstream", "up", URI, expires=5) and "expires" in call("rabbitmq.list_upstreams")["up"]
    assert "rabbitmq_mqtt" in call("rabbitmq.list_available_plugins")
    assert call("rabbitmq.plugin_is_enabled", "rabbitmq_federation")
    assert "rabbit@throwaway" in call("rabbitmq.status") and "rabbit@throwaway" in call("rabbitmq.cluster_status")
    assert call("rabbitmq.list_queues") == {}
    with pytest.raises(ArgumentError):
        call("rabbitmq.delete_vhost", "old$none")
    with pytest.raises(CommandError):
        call("rabbitmq.set_policy", "/", "p", "q", {"no-such-key": 3})
    with pytest.raises(CommandError):
        call("rabbitmq.set_permissions", "/", "nobody")


def test_rabbitmq_secrets_are_not_kept(broker):
    result = broker.state("rabbitmq_upstream.present", "old", uri="amqp://ann:another-word@127.0.0.1:1")
    assert result["result"] and "-word" not in str(result["changes"])
    broker.state("rabbitmq_user.absent", "old")
    assert not broker.succeeds("grep -rE 'hidden-word|another-word|5gwfHqvN' /sandbox/var")


def test_rabbitmq_messages_are_not_lost_unannounced(broker):
    publish(broker, "old", "jobs")
    assert broker.call("rabbitmq.list_queues_vhost", "old") == {"jobs": ["1"]}
    assert "messages" in broker.failure("rabbitmq_cluster.joined", "it", host="throwaway", user="second")
    broker.state("rabbitmq_vhost.absent", "old")
    assert "messages" in broker.call("journal.undo", "last")["steps"][0]["reason"]


def test_rabbitmq_joins_a_cluster():
    with DebianRoot("rabbitmq-server", release=os.environ.get("RELEASE")) as root:
        start_rabbitmq(root)
        assert "absent@throwaway" in root.failure("rabbitmq_cluster.join", "it", host="throwaway", user="absent")
        assert root.call("rabbitmq.user_exists", "guest")
        start_rabbitmq(root, "second", 5673)
        joining = ("rabbitmq_cluster.join", "it", {"host": "throwaway", "user": "second"})
        root.check_converges(joining, holds="rabbitmqctl cluster_status | grep second@")
        assert "in a cluster without" in root.failure("rabbitmq_cluster.join", "it", host="throwaway", user="third")
        for reset in ("rabbitmq.reset", "rabbitmq.force_reset"):
            for function in ("rabbitmq.stop_app", reset, "rabbitmq.start_app"):
                root.call(function)
            assert "second@" not in root.call("rabbitmq.cluster_status")


@examples(
    [
        Example("supervisord.running", "idle", shown_by=PROCESSES),
        Example("supervisord.dead", "worker:", shown_by=PROCESSES),
    ]
)
def test_supervisord_keeps_the_contract(supervisor, example):
    check_contract(supervisor, example)


def test_supervisord_follows_a_watched_file_there_and_back(supervisor):
    sls = """
        /etc/supervisor/conf.d/app.conf:
          file.managed: [contents: ['[program:app]', 'command=sleep %s', 'startsecs=0']]
        app: {supervisord.running: [update: True, watch: [/etc/supervisor/conf.d/app.conf]]}
    """
    for seconds in (777, 888):
        assert supervisor.apply(sls % seconds, test=True)["app"]["result"] is None
        assert supervisor.apply(sls % seconds)["app"]["changes"]
        assert supervisor.sh("tr '\\0' ' ' < /proc/$(supervisorctl pid app)/cmdline") == f"sleep {seconds}"
    assert supervisor.call("journal.undo", "last")["status"] == "undone"
    assert supervisor.succeeds("grep -a 777 /proc/$(supervisorctl pid app)/cmdline")


def test_supervisord_restarts(supervisor):
    watching = "cause: test.succeed_with_changes\nbusy: {supervisord.running: [watch: [cause]]}"
    for sls in (watching, "all: {supervisord.running: [restart: True, bin_env: /usr]}"):
        before = supervisor.sh("supervisorctl pid busy")
        assert all(each["result"] for each in supervisor.apply(sls).values())
        assert supervisor.sh("supervisorctl pid busy") != before


def test_supervisord_functions(supervisor):
    call = supervisor.call
    assert call("supervisord.restart", "busy") == "busy: stopped\nbusy: started"
    assert call("supervisord.stop", "busy") == "busy: stopped"
    assert "removed" in call("supervisord.remove", "busy")
    assert call("supervisord.reread") == "busy: available"
    assert "added" in call("supervisord.add", "busy")
    assert call("supervisord.update") == ""
