"""Kernel settings. A throwaway root has `net.*` of its own."""

import pytest

from natron.builtin.sysctl import is_shown_as, with_setting


@pytest.mark.system
def test_the_functions_set_the_kernel_and_its_file(root):
    name, config = "net.ipv4.tcp_fin_timeout", "/etc/new/tcp.conf"
    assert root.call("sysctl.default_config") == "/etc/sysctl.conf"
    assert root.call("sysctl.assign", name, 41) == {name: "41"}
    assert root.call("sysctl.get", name) == root.sh(f"sysctl -n {name}") == "41"
    assert [root.call("sysctl.persist", name, 42, config) for _ in range(2)] == ["Updated", "Already set"]
    assert root.sh(f"sysctl -n {name}; cat {config}") == f"42\n{name} = 42"


@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        (b"-kernel/a = 1 # one\n", "2", b"-kernel/a = 2 # one\n"),
        (b"kernel.a = 1 # one\n", "core", b"kernel.a = core\n"),
        (b"kernel.a = core # text\n", "core", b"kernel.a = core\n"),
        (b";kernel.a = 1\rb = 1\r", '"x" #y', b';kernel.a = 1\nb = 1\nkernel.a = "x" #y\n'),
    ],
)
def test_sysctl_files_have_no_quotes_and_no_comments_after_text(old, value, new):
    assert with_setting(old, "kernel.a", value) == new and with_setting(new, "kernel.a", value) is None


def test_a_value_that_the_kernel_respells_is_no_change():
    assert is_shown_as("0x10", "16") and is_shown_as("3", "3\t4") and is_shown_as("81,80", "80-81")
    assert not is_shown_as("010", "10") and not is_shown_as("80", "80,81") and not is_shown_as("", "1")


@pytest.mark.system
def test_sysctl_on_the_roots_own_network(root):
    root.write("/etc/sysctl.conf", "# Ports\nnet.ipv4.ip_local_port_range=1024  2048 # narrow\n")
    root.check_life_cycle(
        ("sysctl.present", "net.ipv4.ip_local_port_range", {"value": "20000 30000"}),
        holds=r"sysctl -n net.ipv4.ip_local_port_range | grep -P '20000\t30000'",
        drift="sysctl -w net.ipv4.ip_local_port_range='30000 40000'",
    )
    assert root.read("/etc/sysctl.conf") == "# Ports\nnet.ipv4.ip_local_port_range=20000 30000 # narrow\n"
    assert "kernel refuses" in root.failure("sysctl.present", "net.ipv4.ip_default_ttl", value=999)
    assert "no setting" in root.failure("sysctl.present", "net.ipv4.nothing", value=1)
    root.state("sysctl.present", "net.ipv4.ip_default_ttl", value=99, config="/etc/sysctl.d/ttl.conf")
    assert root.call("sysctl.show")["net.ipv4.ip_default_ttl"] == "99"
    assert root.call("journal.undo", "last")["status"] == "undone"
    assert root.sh("sysctl -n net.ipv4.ip_default_ttl; find /etc/sysctl.d -name 'ttl*'") == "64"
    root.write("/etc/sysctl.d/zz.conf", "net/ipv4/ip_default_ttl = 1\n")
    result = root.state("sysctl.present", "net.ipv4.ip_default_ttl", value=64, config="/etc/sysctl.d/ttl.conf")
    assert "zz.conf" in result["warnings"][0]


@pytest.mark.system
def test_a_setting_that_cannot_be_read_is_set_once(root):
    root.check_converges(("sysctl.present", "net.ipv4.route.flush", {"value": 1}), holds="grep flush /etc/sysctl.conf")
    assert root.call("sysctl.persist", "net.ipv4.route.flush", 1) == "Already set"
