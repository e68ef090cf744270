import pkgutil
import re
from pathlib import Path

import pytest

import natron
from natron.errors import ArgumentError, NatronError
from natron.master.operations import OPERATIONS
from natron.master.requests import JobRequest
from natron.sdk import confiding
from natron.wire.checking import checked
from natron.wire.child import in_child
from natron.wire.fleet import JobFields, RunJob
from natron.wire.from_minion import GetMine, SetMine

SOURCE = {path: path.read_text() for path in Path(natron.__file__).parent.rglob("*.py")}


def test_only_the_fields_that_were_given_travel():
    request = GetMine("web*", ["ip"], reader="db1")
    assert (request.op, vars(request)) == ("mine.get", {"tgt": "web*", "names": ["ip"], "reader": "db1"})
    assert request.tgt_type == "glob"


def test_a_request_is_checked_against_its_declaration():
    request = checked(GetMine, {"tgt": "*", "names": ["ip"], "from_a_later_release": 1})
    assert vars(request) == {"tgt": "*", "names": ["ip"], "tgt_type": "glob", "reader": None}


@pytest.mark.parametrize(
    ("kind", "params", "complaint"),
    [
        (GetMine, {"tgt": "*"}, "missing required field `names`"),
        (GetMine, {"tgt": "*", "names": "ip"}, "Expected `array`"),
        (GetMine, {"tgt": "*", "names": ["ip"] * 257}, "length <= 256"),
        (SetMine, {"entries": {"": {"value": 1}}}, "matching regex"),
        (SetMine, {"entries": {"ip": {}}}, "missing required field `value`"),
    ],
)
def test_a_malformed_request_is_refused_by_name(kind, params, complaint):
    with pytest.raises(ArgumentError, match=f"Malformed {kind.op} request: .*{complaint}"):
        checked(kind, params)


def test_every_operation_of_the_master_can_be_checked():
    for _, route in OPERATIONS.values():
        if all(hasattr(route.kind, name) for name in route.kind.fields):
            assert isinstance(checked(route.kind, {}), route.kind)
        else:
            with pytest.raises(ArgumentError, match="missing required field"):
                checked(route.kind, {})


def test_no_caller_names_an_operation_by_string():
    by_string = re.compile(r"""\.(?:request|stream|notify)\(\s*["']([a-z_.]+)["']""")
    assert [(path.name, op) for path, text in SOURCE.items() for op in by_string.findall(text)] == []


def test_the_operations_that_carry_secrets_exist():
    assert {*confiding._JOBS, *confiding._RUNNERS, *confiding._OTHERS} <= OPERATIONS.keys()


def test_a_task_that_is_named_to_spare_an_import_exists():
    names = {
        name for text in SOURCE.values() for name in re.findall(r'"(natron\.(?:master|store|wire)[\w.]*:\w+)"', text)
    }
    assert "natron.store.migrate:upgrade" in names
    assert all(callable(pkgutil.resolve_name(name)) for name in names)


def test_a_child_answers_each_call_and_a_crash_passes_for_no_answer():
    assert in_child("os.path:join", [["a", "b"], ["c", "\udcff"]]) == ["a/b", "c/\udcff"]
    with pytest.raises(NatronError, match="math:sqrt failed: ValueError"):
        in_child("math:sqrt", [[4], [-1]])


def test_a_jobs_fields_are_the_masters_and_a_misspelt_one_is_refused():
    assert JobFields.__annotations__.keys() <= set(JobRequest.__struct_fields__)
    request = checked(RunJob, {"job": {"tgt": "*", "fun": "state.apply", "bacth": 1}})
    with pytest.raises(ArgumentError, match="bacth"):
        JobRequest.of(request.job)
