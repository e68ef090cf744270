"""Pillar data that a command prints. `%s` in the command stands for the minion's id."""

from __future__ import annotations

import re
from typing import Any

from natron.data.yamlio import load_yaml
from natron.errors import RefusedError
from natron.host.shell import Shell
from natron.pillar.scope import PillarScope
from natron.pillar.sources.web import load_json

_SECONDS = 300


def cmd_json(scope: PillarScope, command: str) -> Any:
    return load_json(output_for(scope.opts.id, command), "The command's output")


def cmd_yaml(scope: PillarScope, command: str) -> Any:
    return load_yaml(output_for(scope.opts.id, command), "<the command's output>")


def output_for(minion_id: str, command: str) -> str:
    """`%s` may stand inside any quoting, so only an id that no shell or option parser would interpret is filled in."""
    if "%s" in command and not re.fullmatch(r"\w[\w.@:+-]*", minion_id):
        raise RefusedError(
            f"The id {minion_id!r} cannot safely be put into a command", hint='Write "$NATRON_MINION_ID" in place of %s'
        )
    argv = ["/bin/sh", "-c", command.replace("%s", minion_id)]
    return Shell().run(argv, env={"NATRON_MINION_ID": minion_id}, timeout=_SECONDS).check("run its command").stdout
