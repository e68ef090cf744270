"""Shows what a template would get from a map file."""

from __future__ import annotations

from typing import Any

from natron.errors import RenderError, did_you_mean
from natron.sdk import ArgumentError, Context, function


@function("jinja.load_map")
def load_map(ctx: Context, path: str, value: str) -> Any:
    """A variable that a Jinja file of the state tree sets.

    Example: natron call jinja.load_map nginx/map.jinja nginx
    """
    exported = {name: item for name, item in vars(_imported(ctx, "import", path)).items() if name[0] != "_"}
    if value not in exported:
        hint = did_you_mean(value, exported) or f"It sets {', '.join(exported) or 'nothing'}"
        raise ArgumentError(f"{path} sets no variable '{value}'", hint=hint)
    return exported[value]


@function("jinja.import_yaml")
def import_yaml(ctx: Context, path: str) -> Any:
    """The data that the `import_yaml` tag would load.

    Example: natron call jinja.import_yaml nginx/defaults.yaml
    """
    return _imported(ctx, "import_yaml", path)


@function("jinja.import_json")
def import_json(ctx: Context, path: str) -> Any:
    """The data that the `import_json` tag would load."""
    return _imported(ctx, "import_json", path)


def _imported(ctx: Context, tag: str, path: str) -> Any:
    found: list[Any] = []
    template = f"{{% {tag} __path as __loaded %}}{{% do __found.append(__loaded) %}}"
    variables = {"__path": path.removeprefix("salt://"), "__found": found}
    try:
        ctx.renderer.render_template(template, source=f"<{ctx.job.fun}>", saltenv=ctx.saltenv, variables=variables)
    except RenderError as error:
        error.chain = error.chain[:-1]
        raise
    return found[0]
