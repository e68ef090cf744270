"""A throwaway root with SELinux's own tools, and a policy store that no kernel has loaded."""

import contextlib

from tests.support.chroot import DebianRoot

# Every change rebuilds the whole policy, which takes many seconds with a distribution's.
_POLICY = """
    (mls true) (handleunknown allow)
    (class process (transition dyntransition)) (class file (read)) (classorder (process file))
    (sensitivity s0) (sensitivityorder (s0)) (category c0) (categoryorder (c0)) (sensitivitycategory s0 (c0))
    (levelrange low ((s0) (s0)))
    (type kernel_t) (type etc_t) (type var_t) (type ssh_port_t) (type http_port_t)
    (typeattribute file_type) (typeattributeset file_type (etc_t var_t)) (typeattribute device_node)
    (typeattribute port_type) (typeattributeset port_type (ssh_port_t http_port_t))
    (expandtypeattribute (file_type device_node port_type) false)
    (role object_r) (role system_r) (roletype system_r kernel_t)
    (roletype object_r file_type) (roletype object_r port_type)
    (user system_u) (userrole system_u system_r) (userrole system_u object_r)
    (userlevel system_u (s0)) (userrange system_u low) (userprefix system_u user) (selinuxuserdefault system_u low)
    (sid kernel) (sidorder (kernel)) (sidcontext kernel (system_u system_r kernel_t low))
    (allow kernel_t self (process (transition)))
    (boolean reads_etc false) (boolean reads_var true)
    (booleanif reads_etc (true (allow kernel_t etc_t (file (read)))))
    (booleanif reads_var (true (allow kernel_t var_t (file (read)))))
    (filecon "/etc(/.*)?" any (system_u object_r etc_t low))
    (portcon tcp 22 (system_u object_r ssh_port_t low))
"""


@contextlib.contextmanager
def selinux_root():
    with DebianRoot("policycoreutils-python-utils", "selinux-utils") as root:
        root.write("/etc/selinux/config", "SELINUX=permissive\nSELINUXTYPE=default\n")
        root.write("/srv/base.cil", _POLICY)
        root.sh("mkdir -p /etc/selinux/default/contexts/files /etc/selinux/default/policy; semodule -i /srv/base.cil")
        assert root.sh("getenforce") == "Disabled"
        yield root
