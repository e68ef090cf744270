import pytest


def counting(sandbox):
    """Arguments for cmd.shell, whose answer is how often it has run."""
    return [f"echo >> {sandbox.work}/calls; wc -l < {sandbox.work}/calls"]


def test_it_calls_until_the_condition_holds_and_never_in_a_dry_run(sandbox):
    arguments = {"m_args": counting(sandbox), "condition": "int(m_ret) == 3", "period": 0}
    assert sandbox.state("loop.until", "cmd.shell", test=True, **arguments)["result"] is True
    assert not (sandbox.work / "calls").exists()
    result = sandbox.state("loop.until", "cmd.shell", **arguments)
    assert (result["result"], result["changes"], (sandbox.work / "calls").read_text()) == (True, {}, "\n\n\n")


def test_a_failing_command_that_is_waited_for_does_not_fail_the_run(sandbox):
    sandbox.write("states/wait.sls", "cmd.retcode: {loop.until_no_eval: [args: ['false'], expected: 1]}")
    assert sandbox.run("state.apply", "wait").retcode == 0


def test_attempts_are_counted(sandbox):
    result = sandbox.state("loop.until_no_eval", "cmd.shell", args=counting(sandbox), expected="2", period=0)
    assert (result["result"], result["comment"]) == (True, "Call provided the expected results in 2 attempts")


@pytest.mark.parametrize(
    ("operator", "expected", "met"),
    [("ne", {}, True), ("contains", "args", True), ("data.subdict_match", "kwargs:a:b", True), ("eq", 1, False)],
)
def test_comparisons(sandbox, operator, expected, met):
    arguments = {"kwargs": {"a": "b"}, "compare_operator": operator, "expected": expected, "timeout": 0}
    assert sandbox.state("loop.until_no_eval", "test.arg", **arguments)["result"] is met


@pytest.mark.parametrize(
    ("function", "name", "arguments", "said"),
    [
        ("until", "test.ping", {"condition": "not m_ret", "timeout": 0}, "Timed out"),
        ("until", "test.ping", {}, "exit condition"),
        ("until", "test.ping", {"condition": "m_ret =="}, "not a Python expression"),
        ("until", "test.ping", {"condition": "m_ret['up']"}, "TypeError"),
        ("until", "test.pang", {"condition": "m_ret"}, "not available"),
        ("until_no_eval", "test.ping", {"expected": 1, "compare_operator": "like"}, "Invalid operator"),
        ("until_no_eval", "test.ping", {"expected": 1, "compare_operator": "no.such"}, "not available"),
    ],
)
def test_failures(sandbox, function, name, arguments, said):
    result = sandbox.state(f"loop.{function}", name, **arguments)
    assert result["result"] is False and said in result["comment"] and "Traceback" not in result["comment"]
