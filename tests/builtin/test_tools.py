"""Composer, Mercurial, Subversion, Open vSwitch, nginx and NFS exports, on the real programs."""

import pytest

from natron.errors import CommandError
from tests.support.tools import PROJECT, tool_root

pytestmark = [pytest.mark.system, pytest.mark.platforms]

TRUNK = "file:///srv/svn/trunk"


@pytest.fixture(scope="module")
def shared():
    with tool_root() as root:
        yield root


@pytest.fixture
def root(shared):
    shared.sh("rm -rf /home/ann/copy")
    return shared


def test_composer_runs_as_a_user_and_a_failure_is_not_an_installation(root):
    root.sh(f'{PROJECT}\nsed -i \'s/"\\*"/"2"/\' /srv/shop/composer.json; mkdir /srv/shop/vendor')
    assert root.state("composer.installed", "/srv/shop", always_check=False)["result"] is False
    assert not root.call("composer.did_composer_install", "/srv/shop")
    root.sh(PROJECT)
    assert root.call("composer.install", "/srv/shop", runas="ann", no_dev=True, quiet=True) is True
    assert root.sh("stat -c %U /srv/shop/vendor; ls /srv/shop/vendor").split() == ["ann", "autoload.php", "composer"]
    assert "shop/library" in root.call("composer.update", "/srv/shop", "/usr/bin/composer", "php", "ann")["stderr"]


def test_mercurial_keeps_local_work_unless_told_otherwise(root):
    copy = {"target": "/home/ann/copy", "user": "ann"}
    root.sh("su ann -c 'mkdir ~/copy; echo mine > ~/copy/notes'")
    assert "non-empty" in root.failure("hg.latest", "/srv/hg", **copy)
    assert root.state("hg.latest", "/srv/hg", rev=0, force=True, **copy)["result"]
    root.sh("echo edited > /home/ann/copy/file")
    assert root.state("hg.latest", "/srv/hg", **copy)["result"] is False
    assert root.call("hg.status", "/home/ann/copy", user="ann") == [["M", "file"], ["?", "notes"]]
    assert root.state("hg.latest", "/srv/hg", clean=True, **copy)["changes"]["discarded"] == ["file"]
    assert root.sh("cd /home/ann/copy; cat file notes").split() == ["2", "mine"]
    assert root.call("hg.revision", "/home/ann/copy", ".", True, "ann") == root.sh("hg -R /srv/hg id -i")


def test_mercurial_gets_a_password_without_storing_it(root):
    root.write("/srv/guard.py", GUARD)
    root.sh("hg -R /srv/hg serve -d -a 127.0.0.1 -p 8099 --config extensions.guard=/srv/guard.py")
    with pytest.raises(CommandError, match="authorization"):
        root.call("hg.clone", "/home/ann/copy", "http://ann:wrong@127.0.0.1:8099", user="ann")
    root.call("hg.clone", "/home/ann/copy", url := "http://ann:open%40word@127.0.0.1:8099", "-r 0", "ann")
    assert "1 changesets" in root.call("hg.pull", "/home/ann/copy", user="ann", repository=url)
    root.call("hg.update", "/home/ann/copy", "tip", user="ann")
    assert root.read("/home/ann/copy/file") == "2\n" and not root.succeeds("grep -r 'open.*word' /home/ann/copy/.hg")


GUARD = """
    import base64
    from mercurial.hgweb import common

    def check(web, request, operation):
        if request.headers.get(b"Authorization") != b"Basic " + base64.b64encode(b"ann:open@word"):
            raise common.ErrorResponse(401, b"who", [(b"WWW-Authenticate", b'Basic realm="hg"')])

    common.permhooks.insert(0, check)
"""


def test_a_conflict_in_subversion_fails_until_it_is_resolved(root):
    copy = {"target": "/home/ann/copy"}
    root.state("svn.latest", TRUNK, rev=1, **copy)
    root.sh("echo edited > /home/ann/copy/file")
    for _ in range(2):
        result = root.state("svn.latest", TRUNK, **copy)
        assert result["result"] is False and "conflicts in file" in result["comment"]
    assert "C       file" in root.call("svn.status", "/home/ann/copy")


def test_subversion_logs_in_switches_and_updates(root):
    root.write("/srv/svn/conf/svnserve.conf", "[general]\nanon-access = none\npassword-db = passwd\n")
    root.write("/srv/svn/conf/passwd", "[users]\nann = open word\n")
    root.sh("svnserve -d --listen-host 127.0.0.1 -r /srv/svn")
    login = {"user": "ann", "username": "ann", "password": "open word"}
    copy = {"target": "/home/ann/copy", **login}
    assert root.state("svn.latest", "svn://127.0.0.1/trunk", **copy | {"password": "no"})["result"] is False
    assert root.state("svn.latest", "svn://127.0.0.1/trunk/", **copy)["result"]
    assert root.state("svn.latest", "svn://127.0.0.1/old", **copy)["changes"]["new"].endswith("/old")
    assert root.read("/home/ann/copy/file") == "1\n" and not root.succeeds("grep -r 'open word' /home/ann")
    root.call("svn.switch", "/home/ann/copy", "^/trunk@1", **login)
    assert "revision 3" in root.call("svn.update", "/home/ann/copy", **login)
    assert root.call("svn.info", "/home/ann/copy", user="ann", fmt="dict")[0]["Relative URL"] == "^/trunk"


def test_bridges_and_ports(root):
    assert root.call("openvswitch.bridge_create", "br1") and root.call(
        "openvswitch.port_add", "br1", "p1", internal=True
    )
    assert root.state("openvswitch_bridge.present", "br7", parent="br1", vlan=7)["result"]
    assert "VLAN 7" in root.failure("openvswitch_bridge.present", "br7")
    assert "already exists" in root.state("openvswitch_port.present", "p1", bridge="br7")["comment"]
    assert root.call("openvswitch.bridge_list") == ["br1", "br7"] and root.call("openvswitch.port_list", "br1") == [
        "p1"
    ]
    root.call("openvswitch.db_set", "Port", "p1", "external_ids", notes := {"a b": 'c,"d"=é'})
    assert root.call("openvswitch.db_get", "Port", "p1", "external_ids") == notes
    assert root.call("openvswitch.db_get", "Port", "none", "tag", True) is None
    with pytest.raises(CommandError, match="has the ports p1"):
        root.call("openvswitch.bridge_delete", "br1", only_empty=True)
    assert root.call("openvswitch.port_remove", None, "p1") and root.call("openvswitch.bridge_delete", "br1")
    assert not root.call("openvswitch.bridge_exists", "br7")


def test_an_export_that_the_server_refuses_is_not_left_in_the_file(root):
    root.sh("echo '# None' > /etc/exports; mkdir '/home/a b#'")
    assert "unknown keyword" in root.state("nfs_export.present", "/home", hosts="*", options="quick")["comment"]
    assert root.read("/etc/exports") == "# None\n"
    assert root.state("nfs_export.present", "/home/a b#", hosts="192.0.2.1", options=["ro", "fsid=2"])["result"]
    assert root.call("nfs3.reload_exports")["result"] and root.sh("exportfs").startswith("/home/a b#")
    assert root.call("nfs3.list_exports") == {"/home/a b#": [{"hosts": "192.0.2.1", "options": ["ro", "fsid=2"]}]}


def test_nginx(root):
    assert root.sh("dpkg-query -Wf '${Version}' nginx").startswith(f"{root.call('nginx.version')}-")
    assert "--conf-path=/etc/nginx/nginx.conf" in root.call("nginx.build_info")["build arguments"]
    root.write("/etc/nginx/sites-enabled/default", "server { listen 127.0.0.1:8098; location / { stub_status; } }")
    assert root.call("nginx.configtest")["result"] and root.call("nginx.signal", "start")
    assert root.call("nginx.status", "http://127.0.0.1:8098/")["requests"] == 1
    root.write("/etc/nginx/sites-enabled/default", "server {")
    assert root.state("module.run", "nginx.configtest")["result"] is False
    with pytest.raises(CommandError, match="Cannot reload nginx"):
        root.call("nginx.signal", "reload")
