"""A function that calls another by name needs the right to that one."""

import re

import pytest

from natron.errors import LimitError, RefusedError
from natron.master import delegation
from natron.master.permissions import Call, Caller, Policy
from natron.sdk.registry import REGISTRIES

TEMPLATE = "{{ salt['cmd.run']('id') }}"
WRAPPED = [
    Call("test.try", ["cmd.run"], {"cmd": "id"}),
    Call("saltcheck.run_test", [], {"test": {"module-and-function": "cmd.run", "args": ["id"]}}),
    Call("test.try", [], {"module": "test.cross_test", "func": "cmd.run", "args": ["id"]}),
    Call("test.cross_test", ["cmd.run", ["id"]]),
    Call("mine.send", ["cmd.run", "id"]),
    Call("mine.send", ["who", "id"], {"mine_function": "cmd.run"}),
    Call("mine.update", [False, {"who": [{"mine_function": "cmd.run"}, "id"]}]),
    Call("schedule.add", ["job"], {"function": "cmd.run", "job_args": ["id"], "seconds": 1}),
    Call("schedule.add", ["job"], {"func": "cmd.run"}),
    Call("schedule.modify", ["job"], {"job_args": ["id"]}),
    Call("schedule.add", ["job"], {"function": "test.ping", "return_kwargs": {"filename": "/etc/motd"}}),
    Call("schedule.modify", ["job"], {"metadata": {"ret_kwargs": {"filename": "/etc/motd"}}}),
    Call("grains.setval", ["rawfile_json.filename", "/etc/motd"]),
    Call("grains.setvals", [{"audit": {"webhook": {"url": "http://localhost"}}}]),
    Call("grains.set", ["rawfile_json|filename", "/etc/motd"], {"delimiter": "|"}),
    Call("state.single", ["grains.present", "rawfile_json:filename"], {"value": "/etc/motd"}),
    Call("publish.publish", ["*", "cmd.run", "id"]),
    Call("saltutil.cmd", ["*", "test.ping,cmd.run"]),
    Call("slsutil.renderer", [], {"string": TEMPLATE}),
    Call("slsutil.renderer", ["/tmp/own"]),
    Call("cp.get_file", [TEMPLATE, "/tmp/x"], {"template": "jinja"}),
    Call("pillar.items", [], {"pillar": TEMPLATE, "pillar_enc": "jinja|yaml"}),
    Call("state.apply", ["web"], {"pillar": {"port": "__slot__:salt:cmd.run(id)"}}),
    Call("state.single", ["module.run", "cmd.run"], {"cmd": "id"}),
    Call("state.single", ["loop.until_no_eval", "cmd.run"], {"args": ["id"], "expected": ""}),
    Call("state.single", ["test.nop", "x"], {"unless": "id"}),
    Call("state.high", [{"id": {"cmd.run": []}}]),
    Call("net.load_template", [], {"template_source": TEMPLATE}),
]


def check(acl, call, **settings):
    policy = Policy(settings)
    return policy.check_job(Caller("user", "ann", acl and policy.grants(acl)), [call], lambda target: [target])


@pytest.mark.parametrize("call", WRAPPED, ids=lambda call: call.fun)
def test_the_inner_call_needs_its_own_grant(call):
    family = call.fun.partition(".")[0]
    with pytest.raises(RefusedError, match=r"may not run cmd\.run"):
        check([family, "test"], call)
    assert check([family, "test", "cmd.run"], call) is None
    with pytest.raises(RefusedError, match=r"forbids cmd\.run"):
        check(None, call, publisher_acl_blacklist={"modules": ["cmd"]})


def test_a_runner_gives_no_way_round_the_right_that_a_plan_at_a_revision_needs():
    policy = Policy({})
    caller = Caller("user", "ann", policy.grants(["state.plan", {"@runner": ["salt.execute"]}]))
    policy.check_on_master(caller, "runner", Call("salt.execute", ["*", "state.plan"]))
    with pytest.raises(RefusedError, match="render that revision's pillar"):
        policy.check_on_master(caller, "runner", Call("salt.execute", ["*", "state.plan"], {"kwarg": {"ref": "x"}}))


@pytest.mark.parametrize(
    "call",
    [
        Call("test.try", ["test.ping"]),
        Call("mine.update"),
        Call("grains.setval", ["roles", ["postgres", "web"]]),
        Call("schedule.modify", ["job"], {"seconds": 5}),
        Call("slsutil.renderer", ["salt://web/map.jinja"]),
        Call("state.apply", ["web"], {"pillar": {"port": 80}}),
        Call("state.single", ["pkg.installed", "vim"]),
        Call("net.load_template", [], {"template_source": "ntp server 192.0.2.1"}),
    ],
)
def test_what_names_nothing_else_needs_nothing_more(call):
    assert check([call.fun.partition(".")[0]], call) is None


def test_limits_on_arguments_and_targets_reach_the_inner_call():
    acl = ["test.*", {"web1": [{"cmd.run": {"args": ["uptime"]}}]}]
    assert check(acl, Call("test.cross_test", ["cmd.run", ["uptime"]])) == {"web1"}
    with pytest.raises(RefusedError):
        check(acl, Call("test.cross_test", ["cmd.run", ["id"]]))
    with pytest.raises(RefusedError):
        check(acl, Call("cmd.run", ["uptime"], {"cwd": TEMPLATE, "template": "jinja"}))


def test_runners_and_the_functions_that_reach_them():
    policy = Policy({})
    ann = Caller("user", "ann", policy.grants(["@salt", "@survey", "saltutil", {"web*": ["test.ping"]}]))
    policy.check_on_master(ann, "runner", Call("salt.execute", ["web1", "test.ping"]))
    for call in (
        Call("salt.cmd", ["test.ping"]),
        Call("salt.execute", ["*", "test.ping"]),
        Call("survey.hash", ["web*", "cmd.run", "id"]),
    ):
        with pytest.raises(RefusedError):
            policy.check_on_master(ann, "runner", call)
    for call in (Call("saltutil.runner", ["manage.up"]), Call("saltutil.wheel", ["key.accept"])):
        with pytest.raises(RefusedError, match="function"):
            policy.check_job(ann, [call])


def test_wrapping_has_a_limit():
    call = Call("test.ping")
    for _ in range(20):
        call = Call("test.cross_test", [call.fun, list(call.args)])
    with pytest.raises(LimitError):
        check(["test"], call)


def test_every_function_that_takes_a_functions_name_is_accounted_for():
    only_looks = re.compile(r"sys\.|jobs\.|test\.provider|mine\.(get|delete)|saltutil\.is_running|selinux\.")
    for kind, known in (("modules", delegation._FUNCTIONS), ("runners", delegation._RUNNERS)):
        registry = REGISTRIES[kind]
        assert all(registry.find(name) for name in known)
        for name in registry.names():
            if {"fun", "func", "function", "module", "mine_functions"} & {*registry.find(name).signature.parameters}:
                assert name in known or only_looks.match(name), name
    for name, keys in delegation._ALWAYS_RENDERED.items():
        signature = REGISTRIES["modules"].find(name).signature
        assert signature.takes_more_args or {*keys} <= {*signature.parameters}, name
