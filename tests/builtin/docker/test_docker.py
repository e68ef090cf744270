"""The docker states and functions on real containers, through Podman's Docker API in a throwaway root."""

import json

import pytest

from natron.builtin.docker.api import Engine, path_of
from natron.builtin.docker.specs import Spec
from natron.errors import ArgumentError
from tests.builtin.docker import registry
from tests.support.daemons import IMAGE, engine_root
from tests.support.master import until

pytestmark = pytest.mark.system

IDLE = {"image": IMAGE, "command": "sleep 999", "shutdown_timeout": 0}


@pytest.fixture(scope="module")
def root():
    with engine_root() as root:
        yield root


def shows(name, template, text):
    return f"podman container inspect -f '{template}' {name} | grep -F -e '{text}'"


def is_running(name):
    return shows(name, "{{.State.Status}}", "running")


def test_a_container_has_a_full_life(root):
    web = IDLE | {"environment": [{"TOKEN": "first-secret"}, "A=b=c"], "port_bindings": ["127.0.0.1:8080:80"]}
    web |= {"binds": "/tmp/box:/data:ro", "restart_policy": "on-failure:3", "labels": ["shop"], "cap_add": "NET_ADMIN"}
    web |= {"user": 1000, "working_dir": "/data", "dns": ["192.0.2.53"], "skip_translate": "None", "privileged": False}
    root.check_life_cycle(("docker_container.running", "web", web), holds=is_running("web"), drift="podman kill web")
    assert root.sh("podman port web") == "80/tcp -> 127.0.0.1:8080"
    assert root.call("docker.list_containers") == ["web"]

    web["environment"] = {"TOKEN": "second-secret", "A": "b=c"}
    replaced = root.check_converges(
        ("docker_container.running", "web", web), holds=shows("web", "{{.Config.Env}}", "second")
    )
    assert replaced["changes"]["container"]["Config"]["Env"]["new"] == ["TOKEN=**********"] and "secret" not in str(
        replaced
    )
    del web["binds"], web["working_dir"]
    assert (
        "Binds" in root.state("docker_container.running", "web", test=True, **web)["changes"]["container"]["HostConfig"]
    )

    assert "force" in root.state("docker_container.absent", "web")["comment"]
    root.check_converges(
        ("docker_container.stopped", "web", {"shutdown_timeout": 0}), holds=is_running("web"), after=False
    )
    root.check_converges(("docker_container.absent", "web"), holds="podman ps -aq | grep .", after=False)


def test_a_replacement_that_cannot_start_leaves_the_old_container_running(root):
    job = IDLE | {"network_mode": "none"}
    old = root.state("docker_container.running", "job", **job)["changes"]["container_id"]["added"]
    failed = root.state("docker_container.running", "job", **job | {"command": "nonesuch"})
    assert failed["result"] is False and "nonesuch" in failed["comment"]
    assert root.sh("podman ps -a --no-trunc --format '{{.ID}} {{.Names}} {{.Status}}'").startswith(f"{old} job Up")
    assert root.state("docker_container.absent", old[:2])["changes"] == {}
    assert root.state("docker_container.absent", "job", force=True)["changes"] == {"removed": [old]}


def test_a_watch_replaces_a_container_whose_output_can_be_read(root):
    sls = f"""
        config: test.succeed_with_changes
        talker:
          docker_container.running:
            - image: {IMAGE}
            - command: [sh, -c, 'echo out; echo err >&2; exec sleep 999']
            - network_mode: none
            - shutdown_timeout: 0
            - watch: [{{test: config}}]
    """
    first, second = (root.apply(sls)["talker"]["changes"]["container_id"] for _ in range(2))
    assert second["removed"] == first["added"]
    until(lambda: sorted(root.call("docker.logs", "talker").split()) == ["err", "out"])
    assert root.call("docker.stop", "talker", 0)["state"] == {"old": "running", "new": "stopped"}
    assert root.call("docker.rm", "talker") == [second["added"]]


def test_a_container_runs_to_its_end(root):
    job = {"image": IMAGE, "command": "sh -c 'echo done; exit 3'", "network_mode": "none", "auto_remove": True}
    failed = root.state("docker_container.run", "once", **job)
    assert (failed["result"], failed["changes"]["ExitCode"], failed["changes"]["Logs"]) == (False, 3, "done\n")
    assert not root.succeeds("podman container exists once")
    assert root.state("docker_container.run", "once", failhard=False, **job)["result"] is True


def test_a_command_runs_in_a_container(root):
    root.call("docker.create", IMAGE, "shell", start=True, command="sleep 999", network_mode="none")
    done = root.call("docker.run_all", "shell", "echo out; echo err >&2; exit 4")
    root.call("docker.rm", "shell", stop=True, timeout=0)
    assert done == {"retcode": 4, "stdout": "out", "stderr": "err"}


def test_a_network_has_a_full_life_and_keeps_its_containers(root):
    def has(subnet):
        return f"podman network inspect shop | grep -F {subnet}"

    root.check_converges(("docker_network.present", "shop", {"subnet": "10.90.0.0/24"}), holds=has("10.90.0.0/24"))
    member = IDLE | {"start": False, "networks": [{"shop": [{"aliases": ["db"]}]}]}
    is_member = shows("member", "{{.NetworkSettings.Networks.shop.Aliases}}", "db")
    drift = "podman network disconnect shop member"
    root.check_life_cycle(("docker_container.running", "member", member), holds=is_member, drift=drift)
    root.check_converges(("docker_network.present", "shop", {"subnet": "10.91.0.0/24"}), holds=has("10.91.0.0/24"))
    assert root.state("docker_network.present", "shop", subnet="nonsense")["result"] is False
    assert root.succeeds(is_member) and root.succeeds(has("10.91.0.0/24"))
    root.check_converges(("docker_network.absent", "shop"), holds="podman network exists shop", after=False)
    root.call("docker.rm", "member")


def test_a_volume_has_a_full_life(root):
    root.check_life_cycle(
        ("docker_volume.present", "data"), holds="podman volume exists data", absent=("docker_volume.absent", "data")
    )


@pytest.fixture(scope="module")
def address(root):
    """Of a registry that wants a login."""
    address = f"127.0.0.1:{registry.PORT}"
    root.sh(f"podman push -q {IMAGE} dir:/tmp/served; {root.python} {registry.__file__} /tmp/served >/dev/null 2>&1 &")
    until(lambda: root.succeeds(f"ss -ltn | grep {address}"))
    return address


def test_an_image_is_pulled_with_the_pillars_login(root, address):
    assert root.state("docker_image.present", f"{address}/shop", tag=2)["result"] is False
    root.set_pillar({"docker-registries": {address: {"username": registry.USER, "password": registry.PASSWORD}}})
    root.check_life_cycle(
        ("docker_image.present", f"{address}/shop", {"tag": 2}),
        holds=f"podman image exists {address}/shop:2",
        absent=("docker_image.absent", f"{address}/shop:2"),
    )
    assert [bool(root.state("docker_image.present", f"{address}/shop", force=True)["changes"]) for _ in range(2)] == [
        True,
        False,
    ]


def test_a_build_and_a_pull_use_the_login_of_a_credential_helper(root, address):
    root.set_pillar({})
    answer = json.dumps({"Username": registry.USER, "Secret": registry.PASSWORD})
    root.write("/usr/bin/docker-credential-test", f"#!/bin/sh\n[ $(cat) = {address} ] && echo '{answer}'\n", 0o755)
    root.write("/tmp/derived/Dockerfile", f"FROM {address}/base:1\nLABEL a=b\n")
    assert root.state("docker_image.present", "localhost/derived", build="/tmp/derived")["result"] is False
    root.write("/root/.docker/config.json", json.dumps({"credHelpers": {address: "test"}}))
    assert root.state("docker_image.present", "localhost/derived", build="/tmp/derived")["result"] is True
    assert root.state("docker_image.present", f"{address}/other")["result"] is True
    root.sh("rm -r /root/.docker")


def test_a_replacement_keeps_the_data_in_unnamed_volumes(root):
    store = IDLE | {"volumes": ["/data"], "network_mode": "none"}
    store["command"] = ["sh", "-c", "echo $N >> /data/log; busybox cat /data/log; exec sleep 999"]
    for number, lines in enumerate(["0", "01", "012"]):
        state = ("docker_container.running", "store", store | {"environment": {"N": number}})
        root.check_converges(state, holds=shows("store", "{{.Config.Env}}", f"N={number}"))
        until(lambda lines=lines: root.call("docker.logs", "store").split() == list(lines))
    root.call("docker.rm", "store", stop=True, timeout=0, volumes=True)


def test_a_volumes_data_outlasts_a_bad_driver_and_an_undo(root):
    folder = root.state("docker_volume.present", "kept")["changes"]["created"]["Mountpoint"]
    root.sh(f"touch {folder}/data")
    assert "may hold data" in root.call("journal.undo", "last")["steps"][0]["reason"]
    assert root.state("docker_volume.present", "kept", driver="nonesuch", force=True)["result"] is False
    assert "cannot be changed" in root.state("docker_volume.present", "kept", driver_opts={"type": "nfs"})["comment"]
    assert root.succeeds(f"test -e {folder}/data")


@pytest.mark.parametrize(("version", "place"), [("1.51", "MacAddress"), ("1.52", "NetworkingConfig")])
def test_a_mac_address_goes_where_the_engines_version_takes_it(monkeypatch, version, place):
    monkeypatch.setattr(Engine, "ask", lambda self, method, path, body=None, **_: body or {"ApiVersion": version})
    sent = Engine("unix:///none").create(Spec({"mac_address": "02:00:00:00:00:01"}).body(IMAGE), "web")
    assert [key for key, value in sent.items() if "02:00:00:00:00:01" in str(value)] == [place]


def test_an_image_is_built_and_loaded(root):
    root.write("/tmp/site/Dockerfile", "FROM scratch\nCOPY . /site\n")
    root.write("/tmp/site/.dockerignore", b"**/*.key\r\n!public.key\r\n")
    root.sh("cd /tmp/site; mkdir deep; touch deep/secret.key public.key")
    built = root.state("docker_image.present", "localhost/site", build="/tmp/site")
    assert built["result"], built
    root.sh("podman save -qo /tmp/site.tar localhost/site; podman rmi localhost/site")
    files = root.sh("tar -xOf /tmp/site.tar | grep -aoE '\\w+[.]key\\b'")
    assert "public.key" in files and "secret.key" not in files
    root.check_converges(
        ("docker_image.present", "localhost/copy", {"load": "/tmp/site.tar"}),
        holds="podman image exists localhost/copy",
    )


def test_a_pool_or_tag_that_would_be_dropped_is_refused(root):
    assert "no option 'subent'" in root.state("docker_network.present", "n", ipam_pools=[{"subent": "x"}])["comment"]
    assert "not 2" in root.state("docker_image.present", "localhost/none:1", tag=2, test=True)["comment"]


def test_an_engine_that_is_not_there_yet_only_delays_a_dry_run(sandbox):
    sandbox.configure(**{"docker.url": f"unix://{sandbox.work}/none"})
    assert [sandbox.state("docker_volume.present", "data", test=test)["result"] for test in (True, False)] == [
        None,
        False,
    ]


def test_a_container_that_another_tool_made_is_kept_if_it_agrees():
    image = {"Id": "sha256:1", "Config": {"Env": ["PATH=/bin"], "Cmd": ["serve"], "ExposedPorts": {"443/tcp": {}}}}
    container = {
        "Image": "sha256:1",
        "Config": {
            "Env": ["A=1", "PATH=/bin"],
            "Cmd": ["serve"],
            "User": "",
            "ExposedPorts": {"80/tcp": {}, "443/tcp": {}},
        },
        "HostConfig": {
            "PortBindings": {"80/tcp": [{"HostIp": "", "HostPort": "8080"}]},
            "RestartPolicy": {"Name": "no", "MaximumRetryCount": 0},
            "CapAdd": ["CAP_NET_ADMIN"],
            "Links": ["/db:/web/sql"],
            "Memory": 2**29,
        },
    }
    options = {"env": {"A": 1}, "publish": "8080:80", "cap_add": ["net_admin"], "links": {"db": "sql"}}
    assert Spec(options | {"mem_limit": "512m"}).drift(container, image) == {}
    assert Spec(options).drift(container, image) == {"HostConfig": {"Memory": {"old": 2**29, "new": None}}}
    assert list(Spec(options).drift(container, image | {"Id": "sha256:2"})["Config"]) == ["Image"]


@pytest.mark.parametrize(
    "options",
    [
        {"read_onyl": True},
        {"port_bindings": "80-82:90-91"},
        {"mem_limit": "lots"},
        {"env": "A=1", "environment": "B=2"},
    ],
)
def test_a_bad_option_is_refused(options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        Spec(options)


@pytest.mark.parametrize("name", ["../images/x", "a?force=1", "a/json", ""])
def test_a_name_cannot_reach_another_address(name):
    with pytest.raises(ArgumentError):
        path_of("containers", name)


def test_functions_for_containers(root):
    def status():
        return root.sh("podman container inspect -f '{{.State.Status}} {{.State.Pid}}' worker").split()

    command = ["sh", "-c", "trap 'exit 7' USR1; echo ready; while sleep 0.05; do :; done"]
    made = root.call(
        "docker.create", IMAGE, "draft", command=command, labels=["shift"], port_bindings="127.0.0.1:81:80"
    )
    assert root.call("docker.rename", "draft", "worker")
    assert [root.call("docker.exists", name) for name in ("draft", "worker")] == [False, True]
    assert root.call("docker.start", "worker") == {"result": True, "state": {"old": "stopped", "new": "running"}}
    assert [root.call("docker.state", "worker"), str(root.call("docker.pid", "worker"))] == status()
    assert list(root.call("docker.ps", {"label": "shift"})) == [made["Id"]]
    assert root.call("docker.inspect_container", "worker")["Config"]["Cmd"] == command
    assert root.call("docker.port", "worker", 80) == {"80/tcp": [{"HostIp": "127.0.0.1", "HostPort": "81"}]}
    assert root.call("docker.run", "worker", "echo hello") == "hello"
    assert root.call("docker.retcode", "worker", "exit 5") == 5
    until(lambda: "ready" in root.call("docker.logs", "worker"))
    root.call("docker.signal", "worker", "USR1")
    assert root.call("docker.wait", "worker", ignore_already_stopped=True)["exit_status"] == 7
    assert root.call("docker.put_back", {"worker": "running"})
    before = status()
    assert root.call("docker.restart", "worker", 0)["restarted"] and status()[0] == "running" and status() != before
    assert root.call("docker.kill", "worker")["result"] and status()[0] != "running"
    assert made["Id"] in root.call("docker.prune", containers=True)["containers"]["ContainersDeleted"]


def test_functions_for_images(root, address):
    root.set_pillar({"docker-registries": {address: {"username": registry.USER, "password": registry.PASSWORD}}})
    assert root.call("docker.version")["Version"] == root.sh("podman version -f '{{.Client.Version}}'")
    assert root.call("docker.info")["Driver"] == "vfs"
    root.call("docker.pull", f"{address}/tool")
    assert root.succeeds(f"podman image exists {address}/tool:latest")
    root.write("/tmp/tiny/Dockerfile", "FROM scratch\nARG WORD\nLABEL word=$WORD\nCOPY Dockerfile /\n")
    root.call("docker.build", "/tmp/tiny", "localhost/tiny", "1", buildargs={"WORD": "hi"})
    identity = "sha256:" + root.sh("podman image inspect -f '{{.Id}}' localhost/tiny:1")
    assert root.call("docker.inspect_image", "localhost/tiny:1")["Config"]["Labels"]["word"] == "hi"
    root.sh("podman save -qo /tmp/tiny.tar localhost/tiny:1")
    root.call("docker.tag", "localhost/tiny:1", "localhost/tiny", "2")
    names = ["localhost/tiny:1", "localhost/tiny:2"]
    assert sorted(root.call("docker.images")[identity]["RepoTags"]) == names
    assert root.call("docker.rmi", *names)["Tags"] == names
    assert root.call("docker.resolve_image_id", names[0]) is False
    root.call("docker.load", "/tmp/tiny.tar")
    assert root.call("docker.resolve_image_id", names[0]) == identity
    assert [name for name in root.call("docker.list_tags") if "tiny" in name] == names[:1]


def test_functions_for_networks_and_volumes(root):
    def is_member():
        return root.succeeds(shows("guest", "{{.NetworkSettings.Networks.back.Aliases}}", "cache"))

    root.call("docker.create", IMAGE, "guest", command="sleep 999")
    root.call("docker.create_network", "back", subnet="10.92.0.0/24")
    described = root.call("docker.inspect_network", "back")
    assert described["IPAM"]["Config"][0]["Subnet"] == "10.92.0.0/24"
    assert [each["Id"] for each in root.call("docker.networks", names="back")] == [described["Id"]]
    assert root.call("docker.connect_container_to_network", "guest", "back", aliases="cache") and is_member()
    assert root.call("docker.disconnect_container_from_network", "guest", "back") and not is_member()
    place = {"Aliases": ["cache"]}
    assert root.call("docker.restore_attachments", {"guest": {"back": {"old": place, "new": None}}}) and is_member()
    root.call("docker.remove_network", "back", leaving="guest")
    assert not root.succeeds("podman network exists back")
    assert root.call("docker.restore_network", {"Name": "back"}, {"guest": place}) and is_member()
    root.call("docker.rm", "guest")

    folder = root.call("docker.create_volume", "spare")["Mountpoint"]
    assert root.call("docker.inspect_volume", "spare")["Mountpoint"] == folder and root.succeeds(f"test -d {folder}")
    assert [each["Name"] for each in root.call("docker.volumes", {"name": "spare"})["Volumes"]] == ["spare"]
    assert root.call("docker.remove_volume", "spare") and not root.succeeds("podman volume exists spare")
