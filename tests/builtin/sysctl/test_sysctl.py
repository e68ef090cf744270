"""Kernel settings. A throwaway root has `net.*` of its own."""

import pytest


@pytest.mark.system
def test_the_functions_set_the_kernel_and_its_file(root):
    name, config = "net.ipv4.tcp_fin_timeout", "/etc/new/tcp.conf"
    assert root.call("sysctl.default_config") == "/etc/sysctl.conf"
    assert root.call("sysctl.assign", name, 41) == {name: "41"}
    assert root.call("sysctl.get", name) == root.sh(f"sysctl -n {name}") == "41"
    assert [root.call("sysctl.persist", name, 42, config) for _ in range(2)] == ["Updated", "Already set"]
    assert root.sh(f"sysctl -n {name}; cat {config}") == f"42\n{name} = 42"
