"""Apache, rsync, GnuPG, logrotate and at."""

import pytest

from tests.support.contract import Example, check_contract, examples
from tests.support.servers import server

pytestmark = [pytest.mark.system, pytest.mark.platforms]

APACHE = "find /etc/apache2/*-enabled /var/lib/apache2 ! -type d -printf '%p %l\n' | sort"
USERS = {"htpasswd_file": "/etc/users"}
TREE = "cd /srv/copy; find . -printf '%p %y %m %l\n' | sort; grep -r . . | sort"
JOBS = "atq | cut -f2 | sort"
KEYS = "gpg --with-colons -k | grep ^fpr || true; gpg --export-ownertrust | grep -v '^#' || true"
TRUSTING = "gpg -k --with-colons | awk -F: '/^fpr/ {print $10 \":4:\"}' > /tmp/t; gpg --import-ownertrust /tmp/t"
KEY_ID = "790C93D3E3AAB43C"
KEY = """\
-----BEGIN PGP PUBLIC KEY BLOCK-----

mDMEZZIAgBYJKwYBBAHaRw8BAQdAUaQmdumaHbdzPEHOZRY9g8Bd9640Vd7DXbDF
n+6icgG0B0V4YW1wbGWIkAQTFggAOBYhBCfZUrfWWwu6jXhzp3kMk9PjqrQ8BQJl
kgCAAhsDBQsJCAcCBhUKCQgLAgQWAgMBAh4BAheAAAoJEHkMk9PjqrQ85lgA/iXQ
Za+ylQf/FR1P6NtjxCAydoEezCiLkC/vjIKv9fjeAP48PCd2v53Dx+nWtkbpsthU
thcCOgnGTqXz/YGJWF+qAA==
=LajI
-----END PGP PUBLIC KEY BLOCK-----
"""

EXAMPLES = [
    Example("apache_module.enabled", "ssl", shown_by=APACHE),
    Example("apache_module.disabled", "autoindex", shown_by=APACHE),
    Example("apache_site.enabled", "default-ssl", shown_by=APACHE),
    Example("apache_site.disabled", "000-default", shown_by=APACHE),
    Example("apache_conf.enabled", "charset", setup="a2disconf charset", shown_by=APACHE),
    Example("apache_conf.disabled", "security", shown_by=APACHE),
    Example("apache.configfile", "/etc/web.conf", {"config": [{"Listen": 81}]}, shown_by="cat /etc/web.conf || true"),
    Example(
        "webutil.user_exists",
        "ann",
        USERS | {"password": "new one", "update": True},
        setup="htpasswd -bc /etc/users ann old",
        shown_by="cat /etc/users",
    ),
    Example("webutil.user_absent", "ann", USERS, setup="htpasswd -bc /etc/users ann old", shown_by="cat /etc/users"),
    Example(
        "rsync.synchronized",
        "/srv/copy",
        {"source": "/srv/origin/", "delete": True},
        setup="""
            mkdir -p /srv/origin/new /srv/copy/gone; cd /srv
            echo new > origin/new/é; echo changed > origin/both; ln -s both origin/link; echo a > origin/turned
            echo old > copy/both; echo lost > 'copy/gone/a b'; mkdir copy/turned; echo b > copy/turned/inner
            echo same | tee origin/mode > copy/mode; touch -r origin/mode copy/mode; chmod 600 copy/mode
        """,
        shown_by=TREE,
    ),
    Example(
        "logrotate.set",
        "wtmp",
        {"key": "/var/log/wtmp", "value": "rotate", "setting": 9},
        shown_by="cat /etc/logrotate.d/wtmp",
    ),
    Example("at.present", "true", {"timespec": "now + 2 days", "tag": "once", "unique_tag": True}, shown_by=JOBS),
    Example("at.watch", "true", {"timespec": "now + 2 days"}, shown_by=JOBS, idle=True),
    Example("at.absent", "all", setup="echo true | at -q c now + 3 days", shown_by=JOBS),
    Example("gpg.present", KEY_ID, {"text": KEY, "trust": "fully"}, setup="gpg -k", shown_by=KEYS),
    Example(
        "gpg.absent",
        KEY_ID,
        setup=f"echo '{KEY}' | gpg --import; {TRUSTING}",
        shown_by=KEYS,
    ),
    Example(
        "tls.valid_certificate",
        "/etc/web.crt",
        {"days": 1},
        setup="openssl req -x509 -newkey ed25519 -nodes -subj /CN=web -keyout /etc/web.key -out /etc/web.crt",
        idle=True,
    ),
]
CANNOT_RUN = dict.fromkeys(
    (
        *("rabbitmq_user.present", "rabbitmq_user.absent", "rabbitmq_vhost.present", "rabbitmq_vhost.absent"),
        *("rabbitmq_policy.present", "rabbitmq_policy.absent", "rabbitmq_plugin.enabled", "rabbitmq_plugin.disabled"),
        *("rabbitmq_upstream.present", "rabbitmq_upstream.absent", "rabbitmq_cluster.joined"),
        *("supervisord.running", "supervisord.dead"),
    ),
    "its tools are too slow for the whole contract, which tests/by_hand/servers.py runs",
)


@pytest.fixture(scope="module")
def root():
    with server() as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
