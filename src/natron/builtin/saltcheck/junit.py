"""Results as JUnit XML, which CI systems read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

from natron.builtin.saltcheck.running import SKIP, has_failed

Status = Literal["passed", "failed", "skipped"]
_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Case(NamedTuple):
    """One thing that was tested. Its `group` is an SLS name or a file of tests."""

    suite: str
    group: str
    name: str
    status: Status
    message: str = ""
    seconds: float = 0.0

    @classmethod
    def of_test(cls, suite: str, group: str, name: str, result: Mapping[str, Any]) -> Case:
        if not has_failed(result):
            return cls(suite, group, name, "skipped" if result["status"] == SKIP else "passed", "", result["duration"])
        inner = [f"{key}: {each['status']}" for key, each in result.items() if isinstance(each, dict)]
        message = "\n".join(filter(None, [*(inner or [result["status"]]), result.get("comment")]))
        return cls(suite, group, name, "failed", message, result["duration"])


def as_junit(cases: Sequence[Case]) -> str:
    top = ElementTree.Element("testsuites", _totals(cases))
    for name in dict.fromkeys(case.suite for case in cases):
        own = [case for case in cases if case.suite == name]
        suite = ElementTree.SubElement(top, "testsuite", {"name": _text(name)} | _totals(own))
        for case in own:
            # Most readers know a case by its class and name alone, so the class must tell the suites apart.
            names = {"classname": _text(f"{case.suite}.{case.group}".rstrip(".")), "name": _text(case.name)}
            element = ElementTree.SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
            if case.status != "passed":
                tag, message = "failure" if case.status == "failed" else "skipped", _text(case.message)
                ElementTree.SubElement(element, tag, message=message.partition("\n")[0]).text = message
    ElementTree.indent(top)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(top, encoding="unicode")}\n'


def count(cases: Iterable[Case], status: Status) -> int:
    return sum(case.status == status for case in cases)


def _totals(cases: Sequence[Case]) -> dict[str, str]:
    counts = {"tests": len(cases), "failures": count(cases, "failed"), "errors": 0, "skipped": count(cases, "skipped")}
    return {key: str(value) for key, value in counts.items()} | {"time": f"{sum(each.seconds for each in cases):.3f}"}


def _text(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return _NOT_IN_XML.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
