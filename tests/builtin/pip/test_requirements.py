import pytest

from natron.builtin.pip.requirements import is_met
from natron.builtin.pip.tool import Installed


@pytest.mark.parametrize(
    ("spec", "met"),
    [
        ("my.app", True),
        ("My-App >= 1.9, != 1.11", True),
        ("my_app==1.1", False),
        ("my_app[extra]", False),
        ("git+https://example.org/app.git@v1#egg=my_app", True),
        ("git+https://example.org/app.git@v2#egg=my_app", False),
        ("my_app-2.0-py3-none-any.whl", False),
    ],
)
def test_requirements(spec, met):
    assert is_met(spec, {"my-app": Installed("my_app", "1.10", "git+https://example.org/app.git@v1")}) is met
