import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.builtin.net.timing import moment, seconds_in
from natron.errors import ArgumentError


@given(st.integers(0, 99), st.integers(1, 99), st.sampled_from(["", " "]))
def test_lengths_of_time(hours, minutes, gap):
    assert seconds_in(f"{hours}h{gap}{minutes}M") == seconds_in(60 * hours + minutes) == 3600 * hours + 60 * minutes


@pytest.mark.parametrize("span", ["", "0m", "-5", "1.5h", "5x", "h", "9" * 99])
def test_what_is_no_length_of_time(span):
    with pytest.raises(ArgumentError):
        seconds_in(span)


def test_a_time_of_day_is_its_next_occurrence():
    noon = datetime.datetime(2030, 1, 10, 12).timestamp()
    assert (moment("13:20", noon) - noon, moment("1am", noon) - noon) == (80 * 60, 13 * 3600)
    with pytest.raises(ArgumentError, match="is not after"):
        moment("2030-01-09 23:00", noon)
