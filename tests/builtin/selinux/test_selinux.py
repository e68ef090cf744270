"""The selinux functions on a real policy store. Its tools are slow to start, so this runs with the platform tests."""

import pytest

from tests.support.selinux import selinux_root

pytestmark = [pytest.mark.system, pytest.mark.platforms]

STORE = "/var/lib/selinux/default/active"


@pytest.fixture(scope="module")
def root():
    with selinux_root() as root:
        yield root


def test_a_mode_waits_for_the_next_boot(root):
    assert root.call("selinux.getconfig") == "Permissive"
    assert root.call("selinux.setenforce", 1) == root.call("selinux.getenforce") == "Disabled"
    assert root.read("/etc/selinux/config") == "SELINUX=enforcing\nSELINUXTYPE=default\n"


def test_booleans(root):
    root.call("selinux.setsebools", {"reads_etc": True, "reads_var": "off"}, persist=True)
    listed = root.call("selinux.list_sebool")
    assert {name: each["Default"] for name, each in listed.items()} == {"reads_etc": "on", "reads_var": "off"}
    root.call("selinux.setsebool", "reads_etc", 0, persist=True)
    assert "reads_etc=0" in root.read(f"{STORE}/booleans.local")
    assert root.call("selinux.getsebool", "reads_etc")["Default"] == "off"


def test_modules(root):
    root.write("/sandbox/states/ours.cil", "(type ours_t)")
    root.call("selinux.install_semod", "salt://ours.cil")
    assert root.call("selinux.getsemod", "ours")["Enabled"] and root.sh("semodule -l").split() == ["base", "ours"]
    root.call("selinux.setsemod", "ours", "Disabled")
    listed = root.call("selinux.list_semod")
    assert {name: each["Enabled"] for name, each in listed.items()} == {"base": True, "ours": False}
    root.call("selinux.remove_semod", "ours")
    assert root.call("selinux.getsemod", "ours") == {}


def test_labels_of_files(root):
    root.call("selinux.fcontext_add_policy", "/srv/www(/.*)?", "d", "var_t")
    root.call("selinux.fcontext_add_policy", "/etc(/.*)?", sel_type="var_t")
    assert root.call("selinux.fcontext_get_policy", "/etc(/.*)?")["sel_type"] == "var_t"
    root.call("selinux.fcontext_delete_policy", "/etc(/.*)?")
    assert root.call("selinux.fcontext_get_policy", "/etc(/.*)?", sel_type="var_t") is None
    local = root.read(f"{STORE}/file_contexts.local").splitlines()[-1]
    assert local.split() == ["/srv/www(/.*)?", "-d", "system_u:object_r:var_t:s0"]


def test_labels_of_ports(root):
    root.call("selinux.port_add_policy", "tcp/22", "http_port_t")
    assert "portcon tcp 22 system_u:object_r:http_port_t:s0" in root.read(f"{STORE}/ports.local")
    assert root.call("selinux.port_get_policy", "tcp/22")["sel_type"] == "http_port_t"
    root.call("selinux.port_delete_policy", "ssh", "tcp", 22)
    assert root.call("selinux.port_get_policy", "tcp/22") == {"sel_type": "ssh_port_t", "protocol": "tcp", "port": "22"}


def test_labels_are_not_said_to_be_applied_while_selinux_is_disabled(root):
    assert "SELinux is disabled" in root.state("selinux.fcontext_policy_applied", "/etc")["comment"]
