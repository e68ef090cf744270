"""A program's output is kept whole up to a limit, and never all in memory while it runs."""

import pytest

from natron.errors import LimitError
from natron.host import output
from natron.host.shell import Shell


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    for name, size in {
        "IN_MEMORY": 1000,
        "KEPT_IF_CUT_SHORT": 10,
        "_WITHOUT_DISK": 2000,
        "MAX_OUTPUT": 1 << 20,
    }.items():
        monkeypatch.setattr(output, name, size)


def test_endless_output_stops_its_program():
    with pytest.raises(LimitError, match="yes was stopped, since it printed over 1 MiB"):
        Shell().run(["yes"])


def test_long_output_arrives_whole_and_in_order():
    done = Shell().run(["sh", "-c", "echo first >&2; seq 50000; seq 20000 >&2"])
    assert done.stdout.split() == list(map(str, range(1, 50001)))
    assert done.stderr.split() == ["first", *map(str, range(1, 20001))]


def test_a_flood_that_times_out_gives_only_its_start():
    done = Shell().run(["sh", "-c", "seq 50000; sleep 60"], timeout=0.5)
    assert done.timed_out
    assert done.stdout.startswith("1\n2\n3\n")
    assert done.stdout.endswith("is left out]")
