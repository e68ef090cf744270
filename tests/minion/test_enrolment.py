import json
from pathlib import Path

import pytest

from tests.support.fleet import RunningFleet
from tests.support.master import until


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with RunningFleet(tmp_path_factory.mktemp("strict"), auto_accept=False) as fleet:
        yield fleet


def test_a_join_token_lets_in_the_ids_and_the_number_that_it_was_made_for(strict):
    token = strict.cli("key", "--join-token", "--for", "web*", "--uses", "1").stdout.strip()
    [terms] = json.loads(strict.cli("key", "--list-join-tokens", "--out=json").stdout).values()
    assert (terms["match"], terms["uses_left"]) == ("web*", 1)
    assert not strict.files_holding(token.split(".")[1])

    assert "join token is for other ids" in strict.new_daemon("db1", join_token=token).call("test.ping").stderr
    strict.add("web1", join_token=token).stop()
    assert "used up" in strict.new_daemon("web2", join_token=token).call("test.ping").stderr
    assert strict.fleet.wheel("key.name_match", "web*,db*") == {"minions": ["web1"], "minions_pre": ["db1", "web2"]}


def test_an_expired_or_revoked_token_lets_nobody_in(strict):
    expired, revoked = (strict.fleet.wheel("key.join_token", ttl=ttl) for ttl in (0.001, 600))
    assert strict.cli("key", "--revoke-join-token", revoked["id"]).returncode == 0
    for name, made in (("late", expired), ("unwanted", revoked)):
        assert "expired, revoked" in strict.new_daemon(name, join_token=made["token"]).call("test.ping").stderr


def test_a_token_is_never_shown_to_another_master(strict):
    token = strict.fleet.wheel("key.join_token")["token"]
    refused = strict.new_daemon("wary", join_token=token[:-64] + "0" * 64).call("test.ping")
    assert "but the one in join_token is" in refused.stderr
    assert not strict.fleet.wheel("key.name_match", "wary")
    assert "not a whole join token" in strict.new_daemon("cut", join_token=token[:-1]).call("test.ping").stderr


def test_a_seeded_key_needs_no_operator(strict):
    pair, minion = strict.fleet.wheel("key.gen_accept", "seeded"), strict.new_daemon("seeded")
    (pki := Path(minion.paths.pki)).mkdir(parents=True)
    (pki / "minion.pem").write_text(pair["priv"])
    (pki / "minion.pub").write_text(pair["pub"])
    assert minion.call("test.ping").returncode == 0


def test_minions_follow_rotations_with_no_operator_even_if_they_slept_through_them(strict):
    token = strict.fleet.wheel("key.join_token")["token"]
    awake, asleep = (strict.add(name, join_token=token) for name in ("awake", "asleep"))
    asleep.stop()
    for _ in range(2):
        assert strict.cli("key", "--rotate-authority", "--yes").returncode == 0
    newest = strict.fleet.wheel("key.master_key_str")["local"]["master.pub"]
    until(lambda: Path(awake.paths.pki, "authority.crt").read_text() == newest)
    assert "Lost the master" not in awake.log

    asleep.start()
    strict.wait_up("asleep")
    assert Path(asleep.paths.pki, "authority.crt").read_text() == newest
    assert awake.call("test.ping").returncode == 0
