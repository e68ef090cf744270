"""Links that choose among programs for one job."""

from __future__ import annotations

from natron.builtin.alternatives import functions as alternatives
from natron.builtin.alternatives.functions import priorities, read_group, show_current
from natron.sdk import AbsPath, Action, Context, Footprint, Missing, Plan, ReadContext, Report, Reversal, state


@state("alternatives.install", exclusive=True, manages="alternative")
def install(ctx: ReadContext, name: str, link: AbsPath, path: AbsPath, priority: int) -> Plan:
    """Keep `path` registered, at this priority, as an alternative behind `link`.

    Example:
        editor:
          alternatives.install:
            - link: /usr/bin/editor
            - path: /usr/bin/vim.basic
            - priority: 60
    """
    group, old = read_group(ctx, name), priorities(ctx, name).get(path)
    if group and old is not None:
        if (group.link, old) == (link, priority):
            return Plan(settled=f"Alternative {path} for {name} is already registered")
        undo = Reversal(f"Restore the alternative {name}", "alternatives.install", [name, group.link, path, old])
    else:
        undo = Reversal(f"Remove {path} from the alternatives for {name}", "alternatives.remove", [name, path])
    alternatives.check_link(ctx, link)
    subject, changes = f"for {name} to {path} with priority {priority}", {"name": name, "link": link, "path": path}
    return Plan(
        Action(
            lambda ctx: alternatives.install(ctx, name, link, path, priority),
            would=Report(f"Alternative will be set {subject}"),
            done=Report(
                f"Alternative for {name} set to path {path} with priority {priority}", {**changes, "priority": priority}
            ),
            footprint=Footprint(),
            reversal=undo,
        )
    )


@state("alternatives.remove", exclusive=True, manages="alternative")
def remove(ctx: ReadContext, name: str, path: AbsPath) -> Plan:
    """Keep `path` out of the alternatives for `name`."""
    group, priority = read_group(ctx, name), priorities(ctx, name).get(path)
    if not group or priority is None:
        return Plan(settled=f"Alternative {path} for {name} is already absent")
    how = {"followers": group.followers(path), "chosen": not group.automatic and show_current(ctx, name) == path}
    undo = Reversal(
        f"Register {path} for {name} again", "alternatives.install", [name, group.link, path, priority], how
    )

    def take_out(ctx: Context) -> Report:
        alternatives.remove(ctx, name, path)
        if current := show_current(ctx, name):
            return Report(f"Alternative for {name} removed. Falling back to path {current}", {"path": current})
        return Report(f"Alternative for {name} removed", {"path": None})

    return Plan(
        Action(take_out, would=Report(f"Alternative for {name} will be removed"), footprint=Footprint(), reversal=undo)
    )


@state("alternatives.auto", exclusive=True, manages="alternative")
def auto(ctx: ReadContext, name: str) -> Plan:
    """Keep the highest priority choosing."""
    if (group := read_group(ctx, name)) is None:
        raise Missing(f"There are no alternatives for {name}")
    if group.automatic:
        return Plan(settled=f"{name} already in auto mode")
    return Plan(
        Action(
            lambda ctx: Report(f"{name} was put in auto mode", {"result": alternatives.auto(ctx, name)}),
            would=Report(f"{name} will be put in auto mode"),
            footprint=Footprint(),
            reversal=_choice_now(ctx, name),
        )
    )


@state("alternatives.set", exclusive=True, manages="alternative")
def choose(ctx: ReadContext, name: str, path: AbsPath) -> Plan:
    """Keep `path` chosen. It must be registered."""
    if show_current(ctx, name) == path:
        return Plan(settled=f"Alternative for {name} already set to {path}")
    if path not in priorities(ctx, name):
        raise Missing(f"Alternative {path} for {name} doesn't exist")
    return Plan(
        Action(
            lambda ctx: alternatives.choose(ctx, name, path),
            would=Report(f"Alternative for {name} will be set to path {path}"),
            done=Report(f"Alternative for {name} set to path {path}", {"path": path}),
            footprint=Footprint(),
            reversal=_choice_now(ctx, name),
        )
    )


def _choice_now(ctx: ReadContext, name: str) -> Reversal:
    group, current = read_group(ctx, name), show_current(ctx, name)
    if current and group and not group.automatic:
        return Reversal(f"Choose {current} for {name}", "alternatives.set", [name, current])
    return Reversal(f"Put {name} in auto mode", "alternatives.auto", [name])
