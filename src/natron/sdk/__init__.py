"""What plugins are written against. The names here are public and stay compatible across releases."""

from typing import TYPE_CHECKING

from natron.errors import ArgumentError, CommandError, Missing, NatronError
from natron.sdk.arguments import AbsPath, Mode, Names
from natron.sdk.context import Context, ReadContext
from natron.sdk.plan import Action, Change, Footprint, Irreversible, Plan, Report, Resource, Reversal, Thing
from natron.sdk.registry import function, runner, state

if TYPE_CHECKING:
    from natron.sdk.edits import Access, Rewrite, TextFile
else:

    def __getattr__(name):
        """File edits are imported on first use, since most calls make none."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import natron.sdk.edits

        return getattr(natron.sdk.edits, name)


__all__ = [
    "AbsPath",
    "Access",
    "Action",
    "ArgumentError",
    "Change",
    "CommandError",
    "Context",
    "Footprint",
    "Irreversible",
    "Missing",
    "Mode",
    "Names",
    "NatronError",
    "Plan",
    "ReadContext",
    "Report",
    "Resource",
    "Reversal",
    "Rewrite",
    "TextFile",
    "Thing",
    "function",
    "runner",
    "state",
]
