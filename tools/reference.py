"""Writes docs/reference from the code: `make reference`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

from natron.compat.provided import provided
from natron.config import table
from natron.data.published import extension_with
from natron.review.migration.differences import sections
from natron.sdk.registry import REGISTRIES, Plugin
from natron.sdk.unsupported import why_unsupported

FOLDER = Path(__file__).parents[1] / "docs/reference"
_KINDS = {
    "functions": ("modules", "natron call --local sys.doc NAME"),
    "states": ("states", "natron call --local sys.state_doc NAME"),
    "runners": ("runners", "natron run -d NAME"),
}
_NOUNS = {"modules": "Function", "states": "State", "runners": "Runner", "beacons": "Beacon", "returners": "Returner"}
_GENERATED = "`make reference` writes this page from the code."


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _plugin_row(plugin: Plugin) -> str:
    signature = plugin.signature
    names = [f"**{each}**" if each in signature.required else each for each in signature.parameters]
    names += ["…"] * bool(signature.takes_more_args or signature.takes_more_kwargs)
    summary = plugin.doc.partition("\n\n")[0]
    return f"| `{plugin.name}` | {_cell(summary)} | {', '.join(names)} |"


def _plugins_page(title: str, kind: str, command: str) -> Iterator[str]:
    registry = REGISTRIES[kind]
    plugins = (plugin for name in registry.names() if (plugin := registry.find(name)))
    yield f"# {title.capitalize()}\n\n{_GENERATED} Arguments in bold are required. `{command}` says more."
    for family, members in itertools.groupby(plugins, lambda plugin: plugin.name.partition(".")[0]):
        yield f"\n## {family}\n\n| Name | What it does | Arguments |\n|---|---|---|"
        yield from map(_plugin_row, members)


def _settings_page() -> Iterator[str]:
    yield f"# Config keys\n\n{_GENERATED} [Configuration](configuration.md) explains the three statuses."
    for subject, rows in table.subjects().items():
        keys = [table.Key(*row) for row in rows]
        yield f"\n## {subject}\n\n| Key | Read by | Type | Default | Note |\n|---|---|---|---|---|"
        for key in (key for key in keys if key.status == "supported"):
            default = "" if key.default == "-" else f"`{_cell(key.default)}`"
            yield f"| `{key.name}` | {key.roles} | {_cell(key.type.lstrip('='))} | {default} | {_cell(key.note)} |"
        others = sorted((key for key in keys if key.status != "supported"), key=lambda key: (key.status, key.note))
        for (status, note), alike in itertools.groupby(others, lambda key: (key.status, key.note)):
            yield f"\n{status.capitalize()} ({note}): {', '.join(dict.fromkeys(f'`{key.name}`' for key in alike))}"


def _differences_page() -> Iterator[str]:
    yield (
        "# Differences from Salt\n\n"
        "Natron keeps Salt's names, arguments and result shapes. It behaves differently where Salt loses data, hides\n"
        "a cause or reports a false success. The comparison is with Salt 3008.4, and 3006.29 for network devices.\n\n"
        "`natron check --migrate /etc/salt` shows the rows that apply to your own trees.\n"
        "`make reference` writes this page from `src/natron/review/migration/differences.toml`."
    )
    for section in sections():
        yield f"\n## {section.title}\n\n| Case | What Salt does | What Natron does |\n|---|---|---|"
        yield from (f"| {_cell(row.topic)} | {_cell(row.salt)} | {_cell(row.natron)} |" for row in section.rows)


def _library_page() -> Iterator[str]:
    yield (
        f"# Salt's library\n\n{_GENERATED} Your modules can import these names.\n"
        "[Plugins](../how-to/plugins.md#what-import-salt-provides) says what happens to any other.\n\n"
        "| Module | Names |\n|---|---|"
    )
    for module, names in sorted(provided().items()):
        yield f"| `{module}` | {', '.join(f'`{name}`' for name in sorted(names, key=str.lower))} |"


def _rows(name: str) -> list[list[str]]:
    return [row.split("\t") for row in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()[1:]]


def _missing_page() -> Iterator[str]:
    yield (
        "# What Salt has and Natron does not\n\n"
        "These are the functions, states, runners, beacons and returners of Salt 3008.4 that Natron lacks, apart from\n"
        "those for Windows, macOS, Solaris and AIX. The third column says how many of the\n"
        f"[{len(_rows('sites.tsv'))} public sites](../explanation/sites.md) use one of them.\n"
        "`make reference` writes this page from `tools/census.tsv` and the code.\n\n"
        "| Kind | Names | Sites | Extension, or note |\n|---|---|---|---|"
    )
    for kind, family, cells in _rows("census.tsv"):
        members = {name: users for name, *users in (each.split(":") for each in cells.split())}
        if not (lacking := [name for name in members if not REGISTRIES[kind].find(f"{family}.{name}")]):
            continue
        names = f"`{family}.*`" if len(lacking) == len(members) else f"`{family}`: {', '.join(lacking)}"
        used = len({site for name in lacking for site in members[name]})
        extension = next(filter(None, (extension_with(kind, f"{family}.{name}") for name in lacking)), None)
        source = f"`saltext-{extension}`" if extension else why_unsupported(family) or ""
        yield f"| {_NOUNS[kind]} | {names} | {used or 'None'} | {source} |"


def pages() -> dict[Path, str]:
    lines = {title: _plugins_page(title, *how) for title, how in _KINDS.items()}
    lines |= {
        "config": _settings_page(),
        "differences": _differences_page(),
        "missing": _missing_page(),
        "salt-library": _library_page(),
    }
    return {FOLDER / f"{name}.md": "\n".join(page) + "\n" for name, page in lines.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
