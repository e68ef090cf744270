"""SELinux's states on a real policy store that no kernel has loaded. It is slow, so runs with the platform tests."""

import pytest

from tests.support.contract import Example, check_contract, examples
from tests.support.selinux import selinux_root

pytestmark = [pytest.mark.system, pytest.mark.platforms]

MODULES = "semodule --list-modules=full | grep ours || true"
# These are read from the store, as semanage is slow to start.
FILES, PORTS = (
    f"grep -s '^[^#]' /var/lib/selinux/default/active/{name}.local || true" for name in ("file_contexts", "ports")
)

EXAMPLES = [
    Example("selinux.mode", "enforcing", shown_by="cat /etc/selinux/config"),
    Example("selinux.boolean", "reads_etc", {"value": True, "persist": True}, shown_by="semanage boolean -l"),
    Example("selinux.module", "ours", {"install": True, "source": "/srv/ours.cil"}, shown_by=MODULES),
    Example("selinux.module_install", "/srv/ours.cil", shown_by=MODULES, repeats=True, irreversible="not kept"),
    Example("selinux.module_remove", "ours", shown_by=MODULES, irreversible="not kept"),
    Example("selinux.fcontext_policy_present", "/data(/.*)?", {"sel_type": "etc_t"}, shown_by=FILES),
    Example("selinux.fcontext_policy_absent", "/old", setup="semanage fcontext -a -t etc_t /old", shown_by=FILES),
    Example("selinux.port_policy_present", "tcp/18080", {"sel_type": "ssh_port_t"}, shown_by=PORTS),
    Example(
        "selinux.port_policy_absent", "tcp/18081", setup="semanage port -a -t ssh_port_t -p tcp 18081", shown_by=PORTS
    ),
]
CANNOT_RUN = {"selinux.fcontext_policy_applied": "It needs a kernel that has loaded the policy"}


@pytest.fixture(scope="module")
def root():
    with selinux_root() as root:
        root.write("/srv/ours.cil", "(type ours_t)")
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
