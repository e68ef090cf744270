import re

import natron
from tests.support.calls import answer, answers


@answers(
    {
        "test.arg_repr 1 a=b": {"args": "(1,)", "kwargs": "{'a': 'b'}"},
        "test.arg_type 1 a=b": {"args": ["<class 'int'>"], "kwargs": {"a": "<class 'str'>"}},
        "test.kwarg a=1": {"a": 1},
        "test.conf_test": "bar",
        "test.outputter '[1]'": [1],
        "test.assertion True": None,
        "test.rand_sleep 0": True,
        "test.raise_exception NoSuchError": False,
        "test.provider nothing": "",
        "test.provider pkg": "aptpkg",
    }
)
def test_answers(sandbox, line, expected):
    sandbox.configure(**{"test.foo": "bar"})
    assert answer(sandbox, line) == expected


@answers({"test.assertion False": "", "test.exception broken": "broken", "test.raise_exception ValueError bad": "bad"})
def test_failures(sandbox, line, expected):
    outcome = sandbox.run(*(False if word == "False" else word for word in line.split()))
    assert outcome.error and expected in outcome.value


def test_sums_and_statuses(sandbox):
    assert (sandbox.call("test.fib", 10)[0], sandbox.call("test.collatz", 6)[0]) == (55, [6, 3, 10, 5, 16, 8, 4, 2])
    assert sandbox.run("test.retcode", 7).retcode == 7
    assert re.fullmatch("[0-9a-f]{32}", sandbox.call("test.rand_str", hash_type="md5"))
    assert "test_sums_and_statuses" in sandbox.call("test.stack")


def test_what_the_minion_says_of_itself(sandbox):
    assert sandbox.call("test.attr_call")["id"] == sandbox.call("test.opts_pkg")["grains"]["id"] == "sandbox"
    assert sandbox.call("test.providers")["cron"] == sandbox.call("test.provider", "cron") == "cron"
    assert natron.__version__ in str(sandbox.call("test.versions_information"))
    assert f"Natron: {natron.__version__}" in sandbox.call("test.versions")


def test_a_comment_may_be_a_list_of_lines(sandbox):
    assert sandbox.state("test.fail_without_changes", "a", comment=["one", "two"])["comment"] == "one\ntwo"
