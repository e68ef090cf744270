"""SELinux's states on a real policy store that no kernel has loaded. Building the policy is too slow for CI."""

import pytest

from tests.support.chroot import DebianRoot


@pytest.fixture(scope="module")
def root():
    with DebianRoot("policycoreutils-python-utils", "selinux-policy-default", "selinux-utils") as root:
        assert root.sh("getenforce") == "Disabled"
        yield root


def test_the_mode_at_boot(root):
    result = root.check_converges(("selinux.mode", "enforcing"), holds="grep -x SELINUX=enforcing /etc/selinux/config")
    assert "next boot" in result["warnings"][0]


def test_a_rule_for_files(root):
    root.check_life_cycle(
        ("selinux.fcontext_policy_present", "/data/www(/.*)?", {"sel_type": "httpd_sys_content_t"}),
        holds="matchpathcon /data/www/a | grep httpd_sys_content_t",
        drift="semanage fcontext -m -t etc_t '/data/www(/.*)?'",
        absent=("selinux.fcontext_policy_absent", "/data/www(/.*)?"),
    )


def test_a_rule_for_a_port(root):
    root.check_life_cycle(
        ("selinux.port_policy_present", "tcp/18080", {"sel_type": "http_port_t"}),
        holds="semanage port -lC | grep 18080",
        absent=("selinux.port_policy_absent", "tcp/18080"),
    )


def test_a_module(root):
    root.write("/sandbox/states/ours.cil", "(type ours_t)")
    root.check_life_cycle(
        ("selinux.module", "ours", {"install": True, "source": "salt://ours.cil"}),
        holds="semodule -l | grep -x ours",
        drift="semodule -d ours",
        absent=("selinux.module_remove", "ours"),
    )
