"""One pass over a real broker. tests/by_hand/servers.py has the rest."""

import json

import pytest

from natron.builtin.rabbitmq.broker import has_password, with_password
from tests.support.chroot import DebianRoot
from tests.support.servers import start_rabbitmq

SITE = r"""
    shop: rabbitmq_vhost.present
    ann:
      rabbitmq_user.present:
        - password: 'pa$$ "é"'
        - tags: [monitoring]
        - perms: [shop: ['^$', '^a\\$b', '.*']]
    guest: rabbitmq_user.absent
"""
QUESTIONS = {
    "salt['rabbitmq.list_users']()": {"ann": ["monitoring"]},
    "salt['rabbitmq.user_exists']('guest')": False,
    "salt['rabbitmq.check_password']('ann', 'wrong')": False,
    "salt['rabbitmq.list_vhosts']()": ["/", "shop"],
    "salt['rabbitmq.vhost_exists']('shop')": True,
    "salt['rabbitmq.list_permissions']('/')": {},
    "salt['rabbitmq.list_user_permissions']('ann')": {"shop": {"configure": "^$", "write": r"^a\\$b", "read": ".*"}},
    "salt['rabbitmq.list_policies']()": {},
    "salt['rabbitmq.policy_exists']('/', 'none')": False,
    "salt['rabbitmq.list_upstreams']()": {},
    "salt['rabbitmq.upstream_exists']('none')": False,
}


def test_passwords_are_hashed_as_rabbitmq_hashes_them():
    guest = {"hashing_algorithm": "rabbit_password_hashing_sha256"}
    guest["password_hash"] = "5gwfHqvNPuj1FD/UHFiOIAbX58DJ8+59IM7AhJPUBMXFcPqf"
    assert has_password(guest, "guest") and not has_password(guest, "other") and not has_password(guest, None)
    assert has_password(with_password(guest, None), None) and not has_password(with_password(guest, None), "guest")


@pytest.mark.system
@pytest.mark.platforms
def test_a_site_is_applied_and_undone():
    with DebianRoot("rabbitmq-server") as root:
        start_rabbitmq(root)
        assert [each["result"] for each in root.apply(SITE, test=True).values()] == [None] * 3
        assert all(each["result"] and each["changes"] for each in root.apply(SITE).values())
        root.sh("rabbitmqctl authenticate_user ann", stdin='pa$$ "é"\n')
        asking = (
            SITE
            + "    /tmp/answers: {file.managed: [contents: {{ ["
            + ", ".join(QUESTIONS)
            + "] | tojson | tojson }}]}"
        )
        assert [key for key, each in root.apply(asking).items() if each["changes"]] == ["/tmp/answers"]
        assert json.loads(root.read("/tmp/answers")) == list(QUESTIONS.values())

        # By rabbitmq.restore, rabbitmq.delete_user and rabbitmq.delete_vhost.
        assert root.call("journal.undo", root.call("journal.runs")[1]["jid"])["status"] == "undone"
        assert root.call("rabbitmq.check_password", "guest", "guest")
