import pytest

SHORTHAND = {
    "OK": "test.succeed_without_changes",
    "CHANGES": "test.succeed_with_changes",
    "FAILS": "test.fail_without_changes",
}


def expand(text):
    for word, function in SHORTHAND.items():
        text = text.replace(word, function)
    return text.replace("; ", "\n")


@pytest.fixture
def write(sandbox):
    """Write an SLS in which `; ` parts the lines, and OK, CHANGES and FAILS stand for test states."""
    return lambda name, text, root="states": sandbox.write(f"{root}/{name}.sls", expand(text))


@pytest.fixture
def story(sandbox):
    """Apply such an SLS, and tell the run as its IDs in order: `+` changed, `!` failed, `?` pending, `-` skipped."""

    def mark(result):
        if result["result"] is not True:
            return "!" if result["result"] is False else "?"
        return "-" if result.get("__state_ran__") is False else "+" * bool(result["changes"])

    return lambda text, **options: " ".join(
        name + mark(result) for name, result in sandbox.apply(expand(text), **options).items()
    )
