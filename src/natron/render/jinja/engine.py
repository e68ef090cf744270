"""Renders one Jinja text for one minion."""

from __future__ import annotations

import json
import re
from typing import Any

from natron.errors import RenderError
from natron.ports import RenderScope
from natron.render.document import Document
from natron.render.functions import FunctionLookup
from natron.render.jinja.environment import Environment, Session
from natron.render.jinja.library import install_users
from natron.render.options import MinionOptions

_HEADER = "#jinja2:"


class Jinja:
    """Keeps an environment for each set of options, so that the next template starts warm."""

    def __init__(self, scope: RenderScope) -> None:
        self._scope = scope
        self._environments: dict[str, Environment] = {}

    def render(self, text: str, document: Document) -> str:
        options, text = self._options(text, document)
        scope = self._scope
        # Asked each time, since a run may sync or reload users' modules between two templates.
        library = scope.plugin("jinja", "library")
        users = library() if library else {}
        if (environment := self._environments.get(key := repr((options, sorted(users))))) is None:
            environment = self._environments[key] = self._new_environment(options)
            # Compiled code depends on which names exist, and on what each is passed.
            environment.flavour += " ".join(sorted(users))
        install_users(environment, users)
        variables = {
            **environment.globals,
            "salt": FunctionLookup(scope.functions),
            "grains": scope.grains,
            "pillar": scope.pillar,
            "opts": MinionOptions(scope),
            "proxy": {},
            **document.variables,
        }
        outer = environment.session
        session = environment.session = Session(document, variables)
        try:
            template = environment.template(text, document.source, variables)
            line_map = template.trace(template.new_context())
        except Exception as error:
            from natron.render.jinja.faults import explain

            raise explain(error, environment, session) from None
        finally:
            environment.session = outer
        document.line_maps.append(line_map)
        output = "".join(line_map.pieces)
        return output + environment.newline_sequence if text.endswith("\n") else output

    def _new_environment(self, options: dict[str, Any]) -> Environment:
        return Environment(self._scope, options)

    def _options(self, text: str, document: Document) -> tuple[dict[str, Any], str]:
        """The environment's options from the settings and from a `#jinja2:` first line, and the text after that."""
        opts = self._scope.opts
        options = {name: True for name in ("trim_blocks", "lstrip_blocks") if opts.get(f"jinja_{name}")}
        options |= opts.get("jinja_sls_env" if document.is_sls else "jinja_env") or {}
        # Ansible's spelling of the line has no braces. To Salt that is ordinary text.
        if text.startswith(_HEADER) and re.match(rf"{_HEADER} *{{", text):
            header, _, text = text.partition("\n")
            try:
                options |= json.loads(header.removeprefix(_HEADER))
            except (ValueError, TypeError):
                raise RenderError(
                    f"The {_HEADER} line is not a JSON object",
                    position=document.position(1),
                    hint=f'Write {_HEADER} {{"trim_blocks": true}}',
                ) from None
            document.first_line += 1
        return options, text
