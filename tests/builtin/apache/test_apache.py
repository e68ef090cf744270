import pytest

from natron.errors import ArgumentError, Missing
from tests.support.servers import server

pytestmark = [pytest.mark.system, pytest.mark.platforms]


@pytest.fixture(scope="module")
def root():
    with server() as root:
        yield root


def test_the_server_serves_what_the_states_enable(root):
    sls = """
        /etc/apache2/sites-available/shop.conf:
          apache.configfile:
            - config:
              - Listen: 8080
              - VirtualHost: {this: '*:8080', RewriteEngine: On, RewriteRule: '^/old /new [R=301]'}
        shop: apache_site.enabled
        rewrite: apache_module.enabled
        mpm_event: apache_module.disabled
        mpm_prefork: apache_module.enabled
    """
    assert [each["result"] for each in root.apply(sls, test=True).values()] == [None] * 5
    assert [each["result"] for each in root.apply(sls).values()] == [True] * 5
    assert "Syntax OK" in root.call("apache.signal", "configtest")
    root.call("apache.signal", "start")
    ask = r"exec 3<>/dev/tcp/127.0.0.1/8080; printf \"GET /old HTTP/1.0\r\n\r\n\" >&3; cat <&3"
    assert "301 Moved" in root.sh(f'bash -c "{ask}"')
    assert root.call("apache.version").startswith("Apache/2.4")
    assert root.call("apache.fullversion")["server_mpm"] == "prefork"
    assert "rewrite_module" in root.call("apache.modules")["shared"] and "core.c" in root.call("apache.servermods")
    assert root.call("journal.undo", "last")["status"] == "undone"
    assert root.sh("a2query -M") == "event"


def test_cgi_under_a_threaded_server_settles_on_cgid(root):
    root.check_converges(("apache_module.enabled", "cgi"), holds="a2query -m cgid")


@pytest.mark.parametrize(
    ("function", "name", "reason"),
    [
        ("apache_module.enabled", "absent", "no module absent"),
        ("apache_module.enabled", "mpm_worker", "conflicts with mpm_event"),
        ("apache_module.disabled", "filter", "needed by deflate"),
        ("apache_site.disabled", "*", "not the name"),
        ("apache_site.disabled", "only", "would lose it"),
    ],
)
def test_what_cannot_be_done_fails(root, function, name, reason):
    root.write("/etc/apache2/sites-enabled/only.conf", "# Its only copy\n")
    assert reason in root.failure(function, name)


@pytest.mark.parametrize(
    ("name", "enable", "disable", "check"),
    [
        ("headers.load", "apache.a2enmod", "apache.a2dismod", "apache.check_mod_enabled"),
        ("default", "apache.a2ensite", "apache.a2dissite", "apache.check_site_enabled"),
        ("security.conf", "apache.a2enconf", "apache.a2disconf", "apache.check_conf_enabled"),
    ],
)
def test_functions_turn_a_part_off_and_on(root, name, enable, disable, check):
    assert root.call(disable, name)["Status"].endswith(f"{name} disabled") and not root.call(check, name)
    assert root.call(enable, name)["Status"].endswith(f"{name} enabled") and root.call(check, name)
    with pytest.raises(Missing):
        root.call(enable, "absent")


def test_directives_are_laid_out_as_salt_lays_them_out(root):
    inner = [{"this": "*:81"}, {"Directory": [{"this": "/a"}, {"Allow": ["1", "2"]}]}, {"A": "b"}]
    assert root.call("apache.config", "/tmp/a", [{"Listen": "80"}, {"VirtualHost": inner}], edit=False) == (
        "Listen 80\n<VirtualHost *:81>\n<Directory /a>\nAllow 1\nAllow 2\n\n</Directory>\n\nA b\n</VirtualHost>\n"
    )
    twins = {"Files": [{"this": "a", "X": 1}, {"this": "b", "X": False}], "Y": "z"}
    root.call("apache.config", "/tmp/a", [twins])
    assert root.read("/tmp/a") == "<Files a>\nX 1\n</Files>\n\n<Files b>\nX Off\n</Files>\n\nY z\n"
    with pytest.raises(ArgumentError, match="mapping"):
        root.call("apache.config", "/tmp/a", "Listen 80")


def test_on_suse_the_modules_are_a_list_in_one_file():
    with server() as root:
        root.write("/etc/sysconfig/apache2", 'APACHE_MODULES="alias dir"\n')
        script = """
            #!/bin/sh
            . /etc/sysconfig/apache2
            [ "$1" != -l ] || exec echo $APACHE_MODULES
            echo "APACHE_MODULES=\\"$APACHE_MODULES $1\\"" > /etc/sysconfig/apache2
        """
        root.write("/usr/sbin/a2enmod", script)
        root.check_converges(("apache_module.enabled", "ssl"), holds="grep ssl /etc/sysconfig/apache2")
        assert root.call("apache.check_mod_enabled", "dir") and not root.call("apache.check_mod_enabled", "di")
