"""A name of Salt's library that Natron lacks costs only the functions that use it."""

import pytest

from natron.compat.provided import lacking
from natron.errors import NatronError

MODULE = """
    import salt.utils.cloud
    import salt.utils.vt as terminal
    from salt.utils.data import no_such_helper, is_true
    from salt.transport.client import ReqChannel
    from salt.modules.no_such_family import anything

    LIMIT = salt.utils.cloud.LIMIT
    CHANNEL = ReqChannel.factory({})

    class Mine(terminal.Terminal):
        size = salt.utils.no_such_module.SIZE

    def works(limit=salt.utils.files.NO_SUCH_LIMIT):
        return is_true("True")

    @salt.utils.decorators.no_such_decorator
    def decorated():
        return "ran"

    @salt.utils.decorators.no_such_decorator("argument")
    def decorated_with_arguments():
        return "ran"

    def calls():
        return no_such_helper(1)

    def reaches():
        return salt.utils.cloud.gen_keys()

    def prints():
        return f"{LIMIT}"

    def decides():
        return "yes" if LIMIT else "no"

    def inherits():
        return Mine()

    def uses_a_result():
        return CHANNEL.send({})

    def imports():
        import salt.utils.thin
"""
PROBES = """
    import importlib
    import salt.utils

    try:
        import salt.utils.cloud
        HAS_CLOUD = True
    except ImportError:
        HAS_CLOUD = False
    try:
        from salt.utils.files import no_such_open as fopen
    except ImportError:
        from salt.utils.files import fopen
    try:
        which = salt.utils.no_such_which
    except AttributeError:
        which = None
    HAS_VT = hasattr(salt.utils, "vt")

    def answers():
        return [HAS_CLOUD, fopen.__name__, which, HAS_VT, "vt.Terminal" in __utils__]
"""


def with_modules(sandbox, **modules):
    for name, text in modules.items():
        sandbox.write(f"states/_modules/{name}.py", text)
    sandbox.call("saltutil.sync_all")


@pytest.mark.parametrize(
    ("function", "name"),
    [
        ("decorated", "salt.utils.decorators.no_such_decorator"),
        ("decorated_with_arguments", "salt.utils.decorators.no_such_decorator"),
        ("calls", "salt.utils.data.no_such_helper"),
        ("reaches", "salt.utils.cloud"),
        ("prints", "salt.utils.cloud.LIMIT"),
        ("decides", "salt.utils.cloud.LIMIT"),
        ("inherits", "salt.utils.vt.Terminal"),
        ("uses_a_result", "salt.transport.client.ReqChannel.factory.send"),
        ("imports", "salt.utils.thin"),
    ],
)
def test_it_fails_where_it_is_used(sandbox, function, name):
    with_modules(sandbox, old=MODULE)
    assert sandbox.call("old.works") is True
    with pytest.raises(NatronError, match=rf"_modules/old\.py.*{name}\S* is not provided by Natron"):
        sandbox.call(f"old.{function}")


def test_code_that_asks_is_told_the_truth_whatever_was_imported_before(sandbox):
    with_modules(sandbox, old=MODULE, probes=PROBES)
    sandbox.call("old.works")
    assert sandbox.call("probes.answers") == [False, "fopen", None, False, False]


def test_a_call_for_its_effect_is_never_skipped(sandbox):
    with_modules(sandbox, old="import salt.utils.cloud\nsalt.utils.cloud.prepare()\ndef works():\n    return 1")
    with pytest.raises(NatronError, match=r"old\.py:2: .*salt\.utils\.cloud\.prepare is not provided"):
        sandbox.call("old.works")


def test_a_check_can_tell_without_running_anything():
    there = ["salt.utils.network.in_subnet", "salt.modules.cmdmod._run_quiet", "salt.ext.six.moves", "salt.states.file"]
    assert [lacking(name) for name in there] == [None] * 4
    absent = ["salt.utils.vt", "salt.utils.data.no_such_helper", "salt.modules.nothing", "salt.modules.file.nothing"]
    assert [lacking(f"{name}.more") for name in absent] == absent
