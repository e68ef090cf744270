"""The states that act on the minion itself, or run what they are given."""

import pytest

from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

pytestmark = pytest.mark.system

GRAINS, STATE = "/sandbox/conf/grains", "/sandbox/var/var/lib/natron/minion"
RUN = {"irreversible": "is not known", "repeats": True, "shown_by": "cat /srv/ran 2>/dev/null || true"}
SCRIPT = "echo 'echo x >>/srv/ran' >/sandbox/states/script"


def grains(function, name, arguments, held=""):
    return Example(function, name, arguments, setup=f"echo '{held}' >{GRAINS}", shown_by=f"cat {GRAINS}")


def booked(function, name, arguments, held="{}", **more):
    path = f"{STATE}/{'schedule' if function.startswith('schedule') else 'beacons'}.yaml"
    setup = f"mkdir -p {STATE}; echo '{{format: 1, entries: {held}}}' >{path}"
    return Example(function, name, arguments, setup=setup, shown_by=f"cat {path}", **more)


def synced(function, folder):
    setup = f"mkdir -p /sandbox/states/_{folder}; echo '# {function}' >/sandbox/states/_{folder}/own.py"
    shown_by = f"cat /sandbox/var/var/cache/natron/minion/extmods/{folder}/own.py 2>/dev/null || true"
    return Example(function, "sync", setup=setup, shown_by=shown_by, irreversible="follow the state tree")


JOB, LOAD = "{ping: {function: test.ping, hours: 1, enabled: %s}}", "{memusage: [{percent: 90}, {enabled: %s}]}"
FOLDERS = {"all": "modules", "proxymodules": "proxy", "outputters": "output"}
KINDS = (
    "all beacons clouds engines executors grains log_handlers matchers modules output outputters pillar proxymodules"
)
KINDS += " renderers resources returners sdb serializers states thorium tops utils wrapper"
EXAMPLES = [
    Example("cmd.run", "echo x >>/srv/ran", **RUN),
    Example("cmd.script", "salt://script", {"shell": "/bin/sh"}, setup=SCRIPT, **RUN),
    Example("cmd.wait", "false", idle=True),
    Example("cmd.wait_script", "salt://script", idle=True),
    Example("module.run", "cmd.shell", {"cmd": "echo x >>/srv/ran"}, takes_any=True, **RUN),
    Example("module.run", "newer", {"cmd.shell": ["echo x >>/srv/ran"]}, label="newer", **RUN),
    Example("module.wait", "idle", {"test.ping": []}, idle=True),
    Example("event.wait", "app/idle", idle=True, takes_any=True),
    Example("stateconf.set", "settings", {"port": 80}, idle=True, takes_any=True),
    Example("test.nop", "nothing", idle=True),
    Example("test.show_notification", "note", {"text": "hello"}, idle=True),
    Example("test.check_pillar", "nothing asked", idle=True),
    Example("test.configurable_test_state", "quiet", {"changes": False}, idle=True),
    Example("grains.exists", "os", idle=True),
    grains("grains.present", "rack", {"value": 4}),
    grains("grains.absent", "rack", {"destructive": True}, "rack: 4"),
    grains("grains.append", "roles", {"value": "db"}, "roles: [web]"),
    grains("grains.list_present", "roles", {"value": ["web", "db"]}, "roles: [web]"),
    grains("grains.list_absent", "roles", {"value": "web"}, "roles: [web, db]"),
    booked("schedule.present", "ping", {"function": "test.ping", "hours": 2}),
    booked("schedule.absent", "ping", {}, JOB % "true"),
    booked("schedule.enabled", "ping", {}, JOB % "false"),
    booked("schedule.disabled", "ping", {}, JOB % "true"),
    booked("beacon.present", "memusage", {"percent": 80}, takes_any=True),
    booked("beacon.absent", "memusage", {}, LOAD % "true"),
    booked("beacon.enabled", "memusage", {}, LOAD % "false"),
    booked("beacon.disabled", "memusage", {}, LOAD % "true"),
    *(synced(f"saltutil.sync_{kind}", FOLDERS.get(kind, kind)) for kind in KINDS.split()),
]
CANNOT_RUN = {
    **dict.fromkeys(
        ("test.succeed_with_changes", "test.fail_with_changes", "test.fail_without_changes"),
        "Its outcome is pretended, so nothing on the system shows it",
    ),
    **dict.fromkeys(("cmd.call", "cmd.wait_call"), "It takes a Python function, which only a Python SLS can give"),
    "event.send": "It needs a master; tests/builtin/event/test_event_states.py has it",
    "environ.setenv": "Its change ends with the run; tests/builtin/environ/test_environ.py has it",
    **dict.fromkeys(
        ("salt.function", "salt.parallel_runners", "salt.runner", "salt.state", "salt.wait_for_event", "salt.wheel"),
        "It runs on a master, which keeps no journal; tests/master/reactor/test_orchestration.py has it",
    ),
}


@pytest.fixture(scope="module")
def root():
    with DebianRoot() as root:
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)
