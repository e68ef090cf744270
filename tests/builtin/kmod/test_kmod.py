"""Kernel modules against stand-ins, since the kernel is the whole machine's."""

import pytest

pytestmark = pytest.mark.system


def test_kernel_modules_against_stand_ins(root):
    root.write("/usr/sbin/lsmod", "#!/bin/sh\necho Module Size Used by; ls /run/modules | sed 's/$/ 4096 0/'", 0o755)
    script = """
        #!/bin/sh
        case $1 in
            nf*) touch /run/modules/$(echo $1 | tr - _) ;;
            *) echo "Module $1 not found" >&2; exit 1 ;;
        esac
    """
    root.write("/usr/sbin/modprobe", script, 0o755)
    root.write("/usr/sbin/rmmod", "#!/bin/sh\nrm /run/modules/$1", 0o755)
    root.sh("mkdir /run/modules")
    root.check_life_cycle(
        ("kmod.present", "nf-nat", {"persist": True}),
        holds="lsmod | grep nf_nat && grep -rx nf-nat /etc/modules*",
        drift="rmmod nf_nat",
        absent=("kmod.absent", "nf_nat", {"persist": True}),
        exists="lsmod | grep nf_nat || grep -rx nf-nat /etc/modules*",
    )
    root.write("/etc/modules-load.d/vendor.conf", "nf_log\n")
    root.check_converges(
        ("kmod.absent", "nf_log", {"persist": True}), holds="grep -rx nf_log /etc/modules*", after=False
    )
    assert "Module absent not found" in root.failure("kmod.present", "absent", persist=True)

    assert root.call("kmod.load", "nf-tee", persist=True) == ["nf_tee"] and root.call("kmod.is_loaded", "nf-tee")
    assert root.call("kmod.lsmod") == [{"module": "nf_tee", "size": "4096", "depcount": "0", "deps": []}]
    assert root.call("kmod.mod_list") == root.call("kmod.mod_list", only_persist=True) == ["nf_tee"]
    assert root.call("kmod.remove", "nf_tee", persist=True) == ["nf_tee"] and not root.call("kmod.is_loaded", "nf-tee")
    assert root.sh("grep -rh tee /etc/modules*") == "#nf-tee"


def test_available_modules_are_loadable_or_built_in(root):
    folder = f"/lib/modules/{root.sh('uname -r')}"
    root.write(f"{folder}/kernel/net/nf-tee.ko.xz", "")
    root.write(f"{folder}/modules.builtin", "kernel/fs/ext4/ext4.ko\n")
    assert root.call("kmod.available") == ["ext4", "nf_tee"]
    assert [root.call("kmod.check_available", name) for name in ("nf-tee", "nf")] == [True, False]
