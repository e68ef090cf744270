"""Tables of calls, written as on a command line, with what each must return."""

import shlex

import pytest

from natron.data.arguments import parse_arguments


def answers(table):
    return pytest.mark.parametrize(("line", "expected"), table.items(), ids=list(table))


def answer(machine, line):
    function, *words = shlex.split(line)
    args, kwargs = parse_arguments(words)
    return machine.call(function, *args, **kwargs)
