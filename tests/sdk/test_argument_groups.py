"""Arguments that several plugins take, declared once."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import pytest

from natron.errors import ArgumentError
from natron.sdk.arguments import Mode
from natron.sdk.groups import argument_group
from natron.sdk.registry import Plugin


@argument_group
class Owner(NamedTuple):
    user: str | None = None
    mode: Mode = 0o644


@argument_group
class Server:
    def __init__(self, ctx: str, host: str, *, global_: bool = False, **login: Annotated[Any, ("token",)]) -> None:
        self.given = ctx, host, global_, login


NOBODY = Owner()


def upload(ctx, server: Server, path: str, owner: Owner = NOBODY, force: bool = False, *, tries: int = 1):
    return server.given, path, owner, force, tries


def label(ctx, path: str, *, owner: Owner, **labels: Any):
    return path, owner, labels


def plugin_of(implementation):
    return Plugin(implementation.__name__, implementation)


def test_a_group_stands_for_its_arguments_in_its_place():
    signature = plugin_of(upload).signature
    assert signature.positional == ["host", "path", "user", "mode", "force"]
    assert signature.parameters == [*signature.positional, "tries", "global"]
    assert signature.required == ["host", "path"]
    assert signature.defaults == {"user": None, "mode": 0o644, "force": False, "tries": 1, "global": False}
    assert signature.further == ("token",)
    assert plugin_of(label).signature.positional == ["path"]


def test_the_arguments_of_a_group_are_converted_and_gathered():
    answer = plugin_of(upload)("context", "db1", "/a", False, 600, "yes", **{"global": "on", "token": "t"})
    assert answer == (("context", "db1", True, {"token": "t"}), "/a", Owner(None, 0o600), True, 1)
    assert plugin_of(label)("context", "/a", user="ann", colour="red") == ("/a", Owner("ann"), {"colour": "red"})


@pytest.mark.parametrize(
    ("keywords", "problem"),
    [({"mode": "rw"}, "label: 'mode' must be an octal"), ({"owner": "ann"}, "no argument 'owner'")],
)
def test_a_wrong_argument_is_named_as_the_user_wrote_it(keywords, problem):
    with pytest.raises(ArgumentError, match=problem):
        plugin_of(label)("context", "/a", **keywords)
