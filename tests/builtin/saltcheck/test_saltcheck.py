import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from natron.builtin.saltcheck.junit import Case, as_junit

PING = "{module_and_function: test.true, assertion: assertTrue}"
AS_IN_SALT = [
    ("a", "Equal", "a", "Pass"),
    ("a", "Equal", "b", "Fail: b is not equal to a"),
    (1, "Equal", "1", "Pass"),
    ("1", "Equal", 1, "Pass"),
    (1.0, "Equal", "1", "Pass"),
    (False, "Equal", "False", "Pass"),
    (1, "Equal", "x", "Fail: x is not equal to 1"),
    ("a", "NotEqual", "a", "Fail: a is equal to a"),
    (True, "True", None, "Pass"),
    (1, "True", None, "Fail: 1 not True"),
    ("", "False", None, "Pass"),
    (None, "False", None, "Fail: None not False"),
    (0, "Empty", None, "Pass"),
    ([1], "Empty", None, "Fail: [1] is not empty"),
    ({}, "NotEmpty", None, "Fail: value is empty"),
    ({"k": 1}, "In", "k", "Pass"),
    (["1"], "In", 1, "Fail: 1 not found in ['1']"),
    ("abc", "NotIn", "b", "Fail: b was found in abc"),
    (1, "Greater", 2, "Pass"),
    (1, "GreaterEqual", 1, "Pass"),
    (2, "Less", 1, "Pass"),
    (2, "LessEqual", 1, "Pass"),
]
UNLIKE_SALT = [
    (1, "Equal", 1.5, "Fail: 1.5 is not equal to 1"),
    (True, "Equal", "banana", "Fail: banana is not equal to True"),
    (["a"], "Equal", "a", "Fail: a is not equal to ['a']"),
    ("10", "Greater", 9, "Fail: 9 is not greater than 10"),
    ("a1", "In", 1, "Pass"),
    (None, "NotIn", "k", "Fail: A str cannot be compared with a NoneType"),
]


def returning(value, **keys):
    return {"module_and_function": "slsutil.deserialize", "args": ["json", json.dumps(value)], **keys}


def test_assertions(sandbox):
    ctx = sandbox.context()
    for value, kind, expected, status in (*AS_IN_SALT, *UNLIKE_SALT):
        test = returning(value, assertion=f"assert{kind}", expected_return=expected)
        assert ctx.call("saltcheck.run_test", test=test)["status"] == status
        assert ctx.retcode == (status != "Pass")


def test_sections_details_and_hidden_values(sandbox):
    assertions = [
        {
            "assertion": "assertEqual",
            "expected-return": 1,
            "assertion_section": "a|0",
            "assertion_section_delimiter": "|",
        },
        {"assertion": "assertFalse", "assertion_section": "typo"},
        {"assertion": "assertIn", "expected_return": "z", "print_result": False},
    ]
    result = sandbox.call("saltcheck.run_test", test=returning({"a": [1]}, assertions=assertions, output_details=True))
    assert result["status"] == "Fail"
    assert [(result[f"assertion{n}"]["status"], result[f"assertion{n}"]["saltcheck assertion"]) for n in "123"] == [
        ("Pass", "1 == 1"),
        ("Fail: The return has no section typo", "False is None"),
        ("Fail: Result not found", "z IN hidden"),
    ]


def test_a_test_that_tests_nothing_is_invalid(sandbox):
    for keys in (
        {},
        {"assertions": []},
        {"assertion": "assertEqual"},
        {"assertion": "assertTrue", "assertion_secton": "a"},
        {"assertion": "assertTrue", "module_and_function": "no.such"},
        {"assertion": "assertTrue", "args": "x"},
    ):
        assert sandbox.call("saltcheck.run_test", test=returning(True) | keys)["status"] == "Fail - invalid test"


def test_set_up_states_get_their_pillar_and_may_fail(sandbox):
    sandbox.write("states/up.sls", "@WORK@/f: {file.managed: [contents: {{ pillar.word }}]}")
    test = {"module_and_function": "saltcheck.state_apply", "args": ["up"]}
    assert "word" in sandbox.call("saltcheck.run_test", test=test)["status"]
    assert sandbox.call("saltcheck.run_test", test=test | {"pillar_data": {"word": "hi"}})["status"] == "Pass"
    assert (sandbox.work / "f").read_text() == "hi\n"


@pytest.fixture
def tree(sandbox):
    for name in ("a/init", "a/config", "none"):
        sandbox.write(f"states/{name}.sls", f"{name}: test.nop")
    sandbox.write("states/top.sls", "base: {'*': [none, a]}")
    sandbox.write("states/a/saltcheck-tests/init.tst", f"\ufeffone: {PING}\r\nlater: {{skip: true}}".encode())
    sandbox.write(
        "states/a/saltcheck-tests/config.tst", "one: {module_and_function: test.exception, assertion: assertTrue}"
    )
    sandbox.write("states/a/saltcheck-tests/deep/x.tst", f"deep: {PING}")
    sandbox.write("states/a/saltcheck-tests/blank.tst", "")
    return sandbox


def totals(outcome):
    found = outcome.value[-1]["TEST RESULTS"]
    return outcome.retcode, *(found[key] for key in ("Passed", "Failed", "Skipped", "Missing Tests"))


def test_which_tests_run_and_how_the_job_ends(tree):
    assert totals(tree.run("saltcheck.run_state_tests", "a,a.deep.x")) == (0, 2, 0, 1, 0)
    assert totals(tree.run("saltcheck.run_state_tests", "a,none")) == (1, 1, 0, 1, 1)
    assert totals(tree.run("saltcheck.run_highstate_tests")) == (0, 1, 0, 1, 1)
    tree.write("states/saltcheck-tests/flat.tst", f"flat: {PING}")
    assert totals(tree.run("saltcheck.run_state_tests", "flat,typo", check_all=True)) == (1, 1, 0, 0, 1)
    everything = tree.run("saltcheck.run_state_tests", "a", check_all=True, only_fails=True)
    assert totals(everything) == (1, 2, 2, 1, 0)
    assert list(everything.value[0]["a"]) == ["a/saltcheck-tests/blank.tst", "one"]
    assert ElementTree.fromstring(tree.call("saltcheck.run_state_tests", "a,none", junit=True)).get("failures") == "1"
    assert tree.call("saltcheck.report_highstate_tests") == {
        "TEST REPORT RESULTS": {"Missing Tests": 1, "States missing tests": ["none"], "States with tests": ["a"]}
    }
    tree.configure(saltcheck_test_location="elsewhere")
    assert totals(tree.run("saltcheck.run_highstate_tests")) == (1, 0, 0, 0, 2)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text(st.sampled_from("<>&\"']/ aé\n\x00\x1b\udc80\uffff")))
def test_any_text_stays_text_in_junit(text):
    top = ElementTree.fromstring(as_junit([Case(text, text, text, "failed", text)]).encode())
    assert [each.tag for each in top.iter()] == ["testsuites", "testsuite", "testcase", "failure"]
    if text.isprintable():
        assert (top[0][0].get("name"), top[0][0][0].text or "") == (text, text)
