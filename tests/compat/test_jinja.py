"""Filters, tests and globals from users' modules."""

import subprocess

import pytest

from natron.errors import NatronError
from tests.support.master import NATRON, PATIENCE

LIBRARY = """
    import jinja2
    import salt.utils.decorators.jinja
    from salt.utils.decorators.jinja import JinjaGlobal, jinja_filter, jinja_test

    @jinja_filter("shout")
    def loudly(text, mark="!"):
        return text.upper() + mark + __grains__["id"]

    @salt.utils.decorators.jinja.jinja_filter()
    @jinja2.pass_context
    def beside(context, text):
        return text + context["word"]

    @jinja_test(name="short")
    def _is_short(text):
        return len(text) < 3

    @JinjaGlobal()
    def halved(number):
        return number // 0 if number < 0 else number // 2
"""


@pytest.fixture
def render(sandbox):
    sandbox.write("states/_modules/words.py", LIBRARY)
    sandbox.call("saltutil.sync_all")
    return lambda text: sandbox.call("slsutil.renderer", string=text, default_renderer="jinja", word="b")


def test_they_work_though_nothing_has_called_their_module(sandbox, render):
    text = "{{ 'a' | shout(mark='?') }} {{ ['a'] | map('beside') | join }} {{ 'ab' is short }} {{ halved(8) }}"
    assert render(text) == "A?sandbox ab True 4"
    assert sandbox.call("words.loudly", "a") == "A!sandbox"


def test_the_first_highstate_has_them(sandbox):
    sandbox.write("states/_modules/words.py", LIBRARY)
    sandbox.write("states/top.sls", "{{ 'base' }}: {'*': [site]}")
    sandbox.write("states/site.sls", "{{ 'a' | shout }}: test.nop")
    assert [each["name"] for each in sandbox.call("state.apply").values()] == ["A!sandbox"]


def test_one_that_fails_gives_its_line(render):
    with pytest.raises(NatronError, match=r"words\.py:\d+: ZeroDivisionError"):
        render("{{ halved(-1) }}")


def test_one_whose_module_does_not_load_says_why(sandbox, render):
    sandbox.write("states/_modules/words.py", "    import no_such_library" + LIBRARY)
    sandbox.call("saltutil.sync_all")
    assert render("{{ 1 + 1 }}") == "2"
    with pytest.raises(NatronError, match=r"filter 'shout' is not available: .*words\.py:1: .*no_such_library"):
        render("{{ 'a' | shout }}")


def test_one_may_replace_a_built_in_filter_until_it_is_removed(sandbox, render):
    assert render("{{ 'a' | upper }}") == "A"
    path = sandbox.write(
        "states/_modules/more.py", "from salt.utils.decorators.jinja import *\njinja_filter('upper')(len)"
    )
    sandbox.call("saltutil.sync_all")
    assert render("{{ 'a' | upper }}") == "1"
    path.unlink()
    sandbox.call("saltutil.sync_all")
    assert render("{{ 'a' | upper }}") == "A"


def test_a_check_knows_them_and_runs_none(sandbox):
    sandbox.write("states/_modules/words.py", f"    open('{sandbox.work}/ran', 'w')" + LIBRARY)
    sandbox.write("states/top.sls", "base: {'*': [site]}")
    sandbox.write("states/site.sls", "a: {test.nop: [name: x{{ 'a' | shout }}]}")
    argv = [NATRON, "check", "-c", sandbox.config_dir]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not (sandbox.work / "ran").exists()
