"""What plugins are written against. The names here are public and stay compatible across releases."""

from natron.errors import ArgumentError, CommandError, Missing, NatronError
from natron.sdk.arguments import AbsPath, Mode, Names
from natron.sdk.context import Context, ReadContext
from natron.sdk.plan import Action, Change, Footprint, Irreversible, Plan, Report, Resource, Reversal, Thing
from natron.sdk.registry import function, runner, state

__all__ = [
    "AbsPath",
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
    "Thing",
    "function",
    "runner",
    "state",
]
