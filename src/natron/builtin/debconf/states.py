"""The answers that Debian packages take from debconf. Set them before installing the package."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from natron.builtin.debconf.answers import HIDDEN, Debconf, Selection, as_answer, hide_passwords, load_selections
from natron.sdk import (
    Action,
    ArgumentError,
    CommandError,
    Context,
    Footprint,
    Irreversible,
    Plan,
    ReadContext,
    Report,
    Reversal,
    Thing,
    state,
)
from natron.sdk.keywords import known_only


@state("debconf.set", exclusive=True, manages="debconf answer")
def set_answers(ctx: ReadContext, name: str, data: Any) -> Plan:
    """Keep the answers of the package `name` as declared.

    Example:
        postfix:
          debconf.set:
            - data:
                postfix/main_mailer_type: {type: select, value: Internet Site}
    """
    if not isinstance(data, dict):
        raise ArgumentError("'data' must map each question to its type and value")
    selections = []
    for question, answer in data.items():
        if not isinstance(answer, dict) or not {"type", "value"} <= answer.keys():
            raise ArgumentError(f"The question {question} needs a 'type' and a 'value'")
        selections.append(Selection(name, str(question), str(answer["type"]), as_answer(answer["value"])).checked())
    return _plan(ctx, hide_passwords(ctx, selections))


@state("debconf.set_file", exclusive=True, manages="debconf answer")
def set_file(
    ctx: ReadContext,
    name: str,
    source: str,
    template: str | None = None,
    context: Mapping[Any, Any] | None = None,
    defaults: Mapping[Any, Any] | None = None,
    **variables: Any,
) -> Plan:
    """Keep the answers in a file, which has the format of debconf-set-selections and may be a template."""
    if not template:
        known_only(ctx, variables, ())
    return _plan(ctx, load_selections(ctx, source, template, {**variables, **(defaults or {}), **(context or {})}))


def _plan(ctx: ReadContext, selections: list[Selection]) -> Plan:
    debconf = ctx.host.provider(Debconf)
    # As for debconf, the last answer to a question counts.
    final = {(selection.package, selection.question, selection.type == "seen"): selection for selection in selections}
    stale = {selection.question for selection in final.values() if not debconf.is_set(selection)}
    pending = [selection for selection in final.values() if selection.question in stale]
    if not pending:
        return Plan(settled="All specified answers are already set")
    shown = sorted(pending, key=lambda selection: selection.type != "seen")
    changes = {each.question: HIDDEN if each.type == "password" else each.value for each in shown}

    def answer(ctx: Context) -> None:
        debconf.set(pending)
        if refused := [each.question for each in pending if each.type != "seen" and not debconf.is_set(each)]:
            raise CommandError(f"debconf reported success, but did not take the answer to {', '.join(refused)}")

    return Plan(
        Action(
            answer,
            would=Report("Some answers would be set", changes),
            done=Report("Some answers were set", changes),
            footprint=Footprint(writes=[Thing("package", package) for package in {each.package for each in pending}]),
            reversal=_way_back(debconf, pending),
        )
    )


def _way_back(debconf: Debconf, pending: list[Selection]) -> Reversal | Irreversible:
    if any(each.type == "password" for each in pending):
        return Irreversible("the old password is not kept")
    old = [each._replace(value=debconf.answer(each.question) or "") for each in pending if each.type != "seen"]
    if len(old) < len(pending) or any(debconf.answer(each.question) is None for each in pending):
        return Irreversible("debconf keeps a question once it is answered")
    return Reversal("Restore debconf's answers", "debconf.set_selections", [[*map(list, old)]])
