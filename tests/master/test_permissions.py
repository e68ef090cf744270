import fnmatch

import pytest

from natron.errors import NatronError, RefusedError
from natron.master.permissions import Call, Caller, Policy
from natron.master.requests import JobRequest

FLEET = ["web1", "web2", "db1"]
LIMITED = [{"service.restart": {"args": ["nginx|haproxy"], "kwargs": {"no_block": "True"}}}]


def allowed(acl, minions, fun, args=(), **kwargs):
    policy = Policy({})
    calls = JobRequest("*", fun, list(args), kwargs).calls()
    try:
        reach = policy.check_job(Caller("user", "ann", policy.grants(acl)), calls, lambda t: fnmatch.filter(FLEET, t))
    except RefusedError:
        return False
    return reach is None or reach >= set(minions)


@pytest.mark.parametrize(
    ("acl", "minions", "fun", "expected"),
    [
        ([], ["web1"], "test.ping", False),
        ([".*"], FLEET, "cmd.run", True),
        (["test.*"], FLEET, "test.ping", True),
        (["test"], FLEET, "test.ping", True),
        (["cmd.run"], FLEET, "cmd.run_all", False),
        (["@wheel", "@runner"], FLEET, "test.ping", False),
        ([{"web*": ["test.*"]}], ["web1", "web2"], "test.ping", True),
        ([{"web*": ["test.*"]}], FLEET, "test.ping", False),
        ([{"web*": ["test.*"]}, {"db1": "test.ping"}], FLEET, "test.ping", True),
        ([{"web*": ["test.*"]}, {"db1": ["cmd.run"]}], ["web1"], "cmd.run", False),
    ],
)
def test_functions_and_targets(acl, minions, fun, expected):
    assert allowed(acl, minions, fun) is expected


def test_every_function_of_a_compound_command_needs_a_grant():
    assert allowed(["test.*"], FLEET, "test.ping,test.echo", [[], ["x"]])
    assert not allowed(["test.*"], FLEET, "test.ping,cmd.run", [[], ["id"]])


@pytest.mark.parametrize("acl", [LIMITED, [{"*": LIMITED}]])
def test_argument_limits(acl):
    assert allowed(acl, FLEET, "service.restart", ["nginx"], no_block=True)
    assert not allowed(acl, FLEET, "service.restart", ["nginx; id"], no_block=True)
    assert not allowed(acl, FLEET, "service.restart", ["nginx"])
    assert not allowed(acl, FLEET, "service.restart", name="sshd", no_block=True)
    assert not allowed(acl, FLEET, "service.restart", ["nginx", {"__kwarg__": True, "no_block": False}])


@pytest.mark.parametrize(
    ("acl", "area", "fun", "expected"),
    [
        ([".*"], "runner", "jobs.active", False),
        (["@runner"], "runner", "jobs.active", True),
        (["@runner"], "wheel", "key.accept", False),
        (["@jobs"], "runner", "jobs.active", True),
        (["@jobs"], "runner", "manage.up", False),
        ([{"@wheel": ["key.list_all"]}], "wheel", "key.accept", False),
        ([{"@key": ["finger"]}], "wheel", "key.finger", True),
    ],
)
def test_runners_and_wheel(acl, area, fun, expected):
    assert Policy({}).grants(acl).allows_on_master(area, Call(fun)) is expected


def test_users_match_by_name_pattern_or_group():
    policy = Policy({"publisher_acl": {"ann": ["a.a"], "dev_.*": ["b.b"], "ops%": ["c.c"]}})

    def functions(*user):
        return [fun for fun in ("a.a", "b.b", "c.c") if policy.for_user(*user).allows_somewhere(Call(fun))]

    assert [functions("ann", ["ops"]), functions("anne"), functions("dev_x")] == [["a.a", "c.c"], [], ["b.b"]]


@pytest.mark.parametrize(
    "settings",
    [
        {"publisher_acl": {"ann": ["test.("]}},
        {"publisher_acl": {"ann": [{"cmd.run": {"arg": ["ls"]}}]}},
        {"publisher_acl": {"ann": [{"web* and": ["test.ping"]}]}},
        {"publisher_acl_blacklist": {"module": ["cmd"]}},
        {"peer": {"(": ["test.ping"]}},
    ],
)
def test_a_faulty_list_stops_the_master_from_starting(settings):
    with pytest.raises(NatronError, match=next(iter(settings))):
        Policy(settings)
