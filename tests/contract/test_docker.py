import pytest

from tests.support.contract import Example, check_contract, examples
from tests.support.daemons import IMAGE, engine_root

pytestmark = [pytest.mark.system, pytest.mark.platforms]

IDLE = {"image": IMAGE, "command": "sleep 999", "network_mode": "none", "stop_timeout": 1}
NONE = "podman rm -aft 0; podman network prune -f"
CREATE = "podman create --name web --label natron.declared=1"
MAKE = f"{NONE}; {CREATE} --stop-timeout 1"
STOPPED = f"{MAKE} --network none {IMAGE} sleep 999"
RUNNING = f"{STOPPED}; podman start web"
NETWORK = f"{NONE}; podman network create --subnet 10.90.0.0/24 shop"
MEMBER = f"{NETWORK}; {CREATE} --network shop {IMAGE} sleep 999"
OUTSIDER = f"{NETWORK}; {CREATE} --network podman {IMAGE} sleep 999"
CONTAINERS = "podman ps -a --format '{{.ID}} {{.Names}} {{.Exited}} {{.Networks}}' | tr ' ,' '\\n' | sort"
STATUS = "podman inspect -f '{{.State.Running}}' web"
NETWORKS = f"podman network inspect -f '{{{{range .Subnets}}}}{{{{.Subnet}}}}{{{{end}}}}' shop || true; {CONTAINERS}"
VOLUMES, IMAGES = "podman volume ls -q", "podman images --format '{{.Repository}}'"
SAVED = f"podman save -qo /tmp/box.tar {IMAGE}"
PLAIN = {"image": IMAGE, "command": "sleep 999"}

EXAMPLES = [
    Example("docker_container.running", "web", IDLE, NONE, CONTAINERS, "may hold data"),
    Example("docker_container.running", "web", IDLE | {"user": "1"}, RUNNING, CONTAINERS, "no copy", label="replaced"),
    Example("docker_container.running", "web", PLAIN, STOPPED, STATUS, label="started"),
    Example(
        "docker_container.running",
        "web",
        PLAIN | {"start": False, "networks": ["shop"]},
        OUTSIDER,
        CONTAINERS,
        label="moved",
    ),
    Example("docker_container.run", "once", IDLE | {"command": "sleep 0"}, NONE, CONTAINERS, "not known", repeats=True),
    Example("docker_container.stopped", "web", {"shutdown_timeout": 0}, RUNNING, STATUS),
    Example("docker_container.absent", "web", {}, STOPPED, CONTAINERS, "no copy"),
    Example("docker_network.present", "shop", {"subnet": "10.90.0.0/24"}, NONE, NETWORKS),
    Example("docker_network.present", "shop", {"subnet": "10.91.0.0/24"}, MEMBER, NETWORKS, label="replaced"),
    Example("docker_network.present", "shop", {"containers": ["web"]}, OUTSIDER, NETWORKS, label="joined"),
    Example("docker_network.absent", "shop", {}, MEMBER, NETWORKS),
    Example("docker_volume.present", "new", shown_by=VOLUMES),
    Example("docker_volume.absent", "old", {}, "podman volume create old", VOLUMES, "no copy"),
    Example("docker_image.present", "localhost/copy", {"load": "/tmp/box.tar"}, SAVED, IMAGES),
    Example("docker_image.absent", "localhost/old", {}, f"podman tag {IMAGE} localhost/old", IMAGES, "no copy"),
]


@pytest.fixture(scope="module")
def root():
    with engine_root() as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
