"""Crontabs, host names, keys and the like, on a real Debian."""

import pytest

pytestmark = pytest.mark.system


def fails(root, *state, **arguments):
    with root.unaltered():
        result = root.state(*state, **arguments)
    assert result["result"] is False, result
    return result["comment"]


def test_a_cron_job_and_variable_leave_the_users_own_lines(root):
    own = "# mine\n5 5 * * *  echo  own"
    root.sh("crontab -u ann -", stdin=f"{own}\n")
    job = {"user": "ann", "identifier": "backup", "hour": 3, "minute": "random", "comment": "Nightly"}
    root.check_life_cycle(
        ("cron.present", "backup --all", job),
        holds=r"crontab -u ann -l | grep -E '^[0-9]+ 3 \* \* \* backup --all$'",
        drift="crontab -u ann -l | sed s/--all/--some/ | crontab -u ann -",
        absent=("cron.absent", "other", {"user": "ann", "identifier": "backup"}),
        exists="crontab -u ann -l | grep -i -e backup -e nightly",
    )
    root.check_life_cycle(
        ("cron.env_present", "MAILTO", {"user": "ann", "value": "ops"}),
        holds="crontab -u ann -l | grep -x MAILTO=ops",
        drift="crontab -u ann -l | sed s/=ops/=dev/ | crontab -u ann -",
        absent=("cron.env_absent", "MAILTO", {"user": "ann"}),
    )
    root.check_converges(
        ("cron.present", "up", {"special": "@reboot", "commented": True}),
        holds="crontab -l | grep '^#DISABLED#@reboot up'",
    )
    assert root.sh("crontab -u ann -l").startswith(own)
    assert "bad minute" in fails(root, "cron.present", "x", minute=61)
    assert "one line" in fails(root, "cron.present", "x\ny")
    assert "nobody-here" in fails(root, "cron.present", "x", user="nobody-here")


def test_one_command_may_run_at_two_times(root):
    sls = """
        boot: {cron.present: [name: sync, user: bin, special: '@reboot']}
        often: {cron.present: [name: sync, user: bin, minute: 5]}
    """
    assert all(each["changes"] for each in root.apply(sls).values())
    assert not any(each["changes"] for each in root.apply(sls).values())
    root.state("cron.absent", "sync", user="bin", special="@reboot")
    assert root.sh("crontab -u bin -l | grep -v '^#'") == "5 * * * * sync"


def test_jobs_that_are_added_at_the_same_time_are_all_kept(root):
    root.apply("\n".join(f"job{n}: {{cron.present: [user: sys, parallel: true]}}" for n in range(6)))
    assert root.sh("crontab -u sys -l | grep -c '[*] job'") == "6"


def test_a_misspelt_user_does_not_replace_roots_crontab(root):
    root.write("/sandbox/states/plain", "@daily mine\n")
    assert "usr" in fails(root, "cron.file", "salt://plain", usr="ann")


def test_a_whole_crontab_from_a_template_with_windows_line_ends(root):
    root.write("/sandbox/states/tab", b"@daily echo {{ word }}\r\n@weekly two")
    state = ("cron.file", "salt://tab", {"user": "daemon", "template": "jinja", "context": {"word": "hi"}})
    root.check_converges(state, holds="crontab -u daemon -l | grep -x '@daily echo hi'")


def test_hosts(root):
    root.write("/etc/hosts", before := b"# caf\xe9\n127.0.0.1   localhost # loop\n")
    root.check_life_cycle(
        ("host.present", "db", {"ip": "192.0.2.1", "clean": True}),
        holds="getent hosts db | grep -w 192.0.2.1",
        drift="sed -i s/192.0.2.1/192.0.2.9/ /etc/hosts",
        absent=("host.absent", "db", {"ip": "192.0.2.1"}),
    )
    assert root.read_bytes("/etc/hosts") == before
    root.check_converges(("host.only", "127.0.0.1", {"hostnames": ["localhost", "me"]}), holds="getent hosts me")
    assert root.read_bytes("/etc/hosts") == before.replace(b"localhost", b"localhost me")
    assert "Invalid IP" in fails(root, "host.present", "db", ip="192.0.2")


def test_two_names_of_one_address_each_keep_their_comment(root):
    root.write("/etc/hosts", "")
    sls = "\n".join(f"{name}: {{host.present: [ip: 192.0.2.1, comment: For {name}]}}" for name in ("db", "web"))
    root.apply(sls)
    assert not any(each["changes"] for each in root.apply(sls).values())
    assert root.read("/etc/hosts") == "192.0.2.1\t\tdb\t\t# For db\n192.0.2.1\t\tweb\t\t# For web\n"


def test_an_alias_that_cannot_be_indexed_fails_every_time(root):
    root.write("/etc/aliases", "root: ann\n")
    root.write("/usr/bin/newaliases", "#!/bin/sh\nexit 1", 0o755)
    results = [root.state("alias.present", "root", target="bob")["result"] for _ in range(2)]
    root.sh("rm /usr/bin/newaliases")
    assert results == [False, False] and root.read("/etc/aliases") == "root: ann\n"


def test_aliases(root):
    root.write("/etc/aliases", before := b"# Mail\nlist: a,\n  b\n")
    root.check_life_cycle(
        ("alias.present", "root", {"target": ["ann", "bob"]}),
        holds="grep -x 'root: ann, bob' /etc/aliases",
        drift="sed -i s/bob/eve/ /etc/aliases",
        absent=("alias.absent", "root"),
    )
    assert root.read_bytes("/etc/aliases") == before


def test_authorised_and_known_keys_as_ssh_sees_them(root):
    key = root.sh("""
        mkdir -p /run/sshd; usermod -p '*' ann; ssh-keygen -q -t ed25519 -N '' -f /tmp/key
        /usr/sbin/sshd -o ListenAddress=127.0.0.1 -p 2222 -o KexAlgorithms=curve25519-sha256; cat /tmp/key.pub
    """)
    fingerprint = root.sh("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub").split()[1]
    host = ("ssh_known_hosts.present", "127.0.0.1", {"port": 2222, "enc": "ed25519", "fingerprint": fingerprint})
    known = f"ssh-keygen -lF '[127.0.0.1]:2222' -f /etc/ssh/ssh_known_hosts | grep -F {fingerprint}"
    assert "It offers" in fails(root, *host[:2], **host[2] | {"fingerprint": "SHA256:" + "A" * 43})
    root.check_converges(host, holds=known)
    root.check_life_cycle(
        ("ssh_auth.present", key, {"user": "ann", "options": ['command="echo a, b"']}),
        holds="ssh -o BatchMode=yes -p 2222 -i /tmp/key ann@127.0.0.1 true | grep -x 'a, b'",
        drift="sed -i 's/echo a/echo c/' /home/ann/.ssh/authorized_keys",
        absent=("ssh_auth.absent", key.split()[1], {"user": "ann"}),
    )
    assert root.sh("stat -c '%U %a' /home/ann/.ssh /home/ann/.ssh/authorized_keys") == "ann 700\nann 600"
    root.write("/etc/ssh/ssh_known_hosts", f"[127.0.0.1]:2222 {key}\n")
    root.check_life_cycle(host, holds=known, absent=("ssh_known_hosts.absent", "127.0.0.1", {"port": 2222}))
    root.sh("ln -f /etc/issue /home/ann/.ssh/authorized_keys")
    assert "hard link" in fails(root, "ssh_auth.present", key, user="ann")
    root.sh("su ann -c 'ln -sf /etc/motd ~/.ssh/authorized_keys'")
    assert "does not belong" in fails(root, "ssh_auth.present", key, user="ann")


def test_sysctl_on_the_roots_own_network(root):
    root.write("/etc/sysctl.conf", "# Ports\nnet.ipv4.ip_local_port_range=1024  2048 # narrow\n")
    root.check_life_cycle(
        ("sysctl.present", "net.ipv4.ip_local_port_range", {"value": "20000 30000"}),
        holds=r"sysctl -n net.ipv4.ip_local_port_range | grep -P '20000\t30000'",
        drift="sysctl -w net.ipv4.ip_local_port_range='30000 40000'",
    )
    assert root.read("/etc/sysctl.conf") == "# Ports\nnet.ipv4.ip_local_port_range=20000 30000 # narrow\n"
    assert "kernel refuses" in fails(root, "sysctl.present", "net.ipv4.ip_default_ttl", value=999)
    assert "no setting" in fails(root, "sysctl.present", "net.ipv4.nothing", value=1)
    root.state("sysctl.present", "net.ipv4.ip_default_ttl", value=99, config="/etc/sysctl.d/ttl.conf")
    assert root.call("sysctl.show")["net.ipv4.ip_default_ttl"] == "99"
    assert root.call("journal.undo", "last")["status"] == "undone"
    assert root.sh("sysctl -n net.ipv4.ip_default_ttl; find /etc/sysctl.d -name 'ttl*'") == "64"
    root.write("/etc/sysctl.d/zz.conf", "net/ipv4/ip_default_ttl = 1\n")
    result = root.state("sysctl.present", "net.ipv4.ip_default_ttl", value=64, config="/etc/sysctl.d/ttl.conf")
    assert "zz.conf" in result["warnings"][0]


def test_mounts_in_the_roots_own_namespace(root):
    root.write("/etc/fstab", before := b"# Disks\nUUID=1  /  ext4  defaults  0  1\n")
    disk, shows = {"device": "tmpfs", "fstype": "tmpfs", "mkmnt": True}, "findmnt -n '/mnt/my data' | grep {}".format
    root.check_life_cycle(
        ("mount.mounted", "/mnt/my data/", {**disk, "opts": ["size=2m", "noexec"]}),
        holds=shows("'noexec.*size=2048k'"),
        drift="mount -o remount,exec,size=1m '/mnt/my data'",
    )
    assert root.sh("findmnt --fstab -no OPTIONS '/mnt/my data'") == "size=2m,noexec"
    root.check_life_cycle(
        ("mount.mounted", "/mnt/my data", disk), holds="findmnt --fstab '/mnt/my data' | grep defaults"
    )
    root.sh("mount -o remount,ro '/mnt/my data'")
    root.check_life_cycle(
        ("mount.mounted", "/mnt/my data", disk),
        holds=shows("-w rw"),
        absent=("mount.unmounted", "/mnt/my data", {"persist": True}),
    )
    assert root.read_bytes("/etc/fstab") == before
    assert "Cannot mount" in fails(root, "mount.mounted", "/media", device="tmpfs", fstype="tmpfs", opts="size=lots")


def test_a_bind_mount_moves_only_to_a_source_that_exists(root):
    root.sh("mkdir -p /srv/one /srv/two /srv/view; touch /srv/one/1 /srv/two/2")
    bind = {"fstype": "none", "opts": "bind,ro"}
    root.check_converges(("mount.mounted", "/srv/view", {**bind, "device": "/srv/one"}), holds="test -e /srv/view/1")
    assert "does not exist" in fails(root, "mount.mounted", "/srv/view", device="/srv/three", **bind)
    assert root.succeeds("test -e /srv/view/1 && ! touch /srv/view/x")
    root.check_converges(("mount.mounted", "/srv/view", {**bind, "device": "/srv/two"}), holds="test -e /srv/view/2")
    assert root.sh("findmnt --fstab -no SOURCE /srv/view") == "/srv/two"
    assert root.state("mount.unmounted", "/srv/view", device="/srv/one")["changes"] == {}
    root.check_converges(("mount.unmounted", "/srv/view", {"device": "/srv/two"}), holds="test ! -e /srv/view/2")


def test_fstab_entries(root):
    entry = {"fs_file": "/data", "fs_vfstype": "xfs", "mount": False}
    root.check_life_cycle(
        ("mount.fstab_present", "LABEL=data", entry),
        holds="findmnt --fstab /data | grep xfs",
        drift="sed -i s/xfs/ext2/ /etc/fstab",
    )
    assert root.state("mount.fstab_present", "LABEL=data", **entry, fs_mntops="ro", not_change=True)["changes"] == {}
    root.check_converges(
        ("mount.fstab_absent", "LABEL=data", {"fs_file": "/data"}), holds="findmnt --fstab /data", after=False
    )


def test_swap_against_a_stand_in(root):
    script = """
        #!/bin/sh
        echo "$1 file 1020 0 -2" >>/run/swaps
    """
    root.write("/usr/sbin/swapon", script, 0o755)
    root.sh("echo Filename Type Size Used Priority >/run/swaps; mount --bind /run/swaps /proc/swaps")
    root.check_life_cycle(
        ("mount.swap", "/swapfile"),
        holds="grep swapfile /run/swaps && grep '^/swapfile.none.swap' /etc/fstab",
        drift="echo Filename >/run/swaps",
    )
