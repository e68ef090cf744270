"""What `--version`, `--versions-report` and `--help` print."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from natron import SALT_VERSION, __version__

if TYPE_CHECKING:
    from natron.cli.flags import Flag

_LIBRARIES = (
    "alembic cronsim cryptography fastapi httpx Jinja2 msgspec napalm netmiko psutil psycopg PyYAML rich "
    "SQLAlchemy uvicorn uvloop"
)


def version(program: str = "natron") -> str:
    """Scripts take the second word of `salt-call --version` as Salt's release, so a launcher keeps it there."""
    if program.startswith("salt"):
        return f"{program} {SALT_VERSION} (Natron {__version__})"
    return f"natron {__version__} (compatible with Salt {SALT_VERSION})"


def versions_report() -> str:
    import locale
    import platform
    from importlib import metadata

    def installed(library: str) -> str:
        try:
            return metadata.version(library)
        except metadata.PackageNotFoundError:
            return "Not Installed"

    sections = {
        "Natron Version": {"Natron": __version__, "Salt compatibility": SALT_VERSION},
        "Python Version": {"Python": sys.version.replace("\n", " ")},
        "Dependency Versions": {library: installed(library) for library in _LIBRARIES.split()},
        "System Versions": {
            "locale": locale.getpreferredencoding().lower(),
            "machine": platform.machine(),
            "release": platform.release(),
            "system": platform.system(),
        },
    }
    return "\n\n".join(
        "\n".join([f"{title}:", *(f"{name:>20}: {value}" for name, value in rows.items())])
        for title, rows in sections.items()
    )


def usage(program: str, synopsis: str, about: str, flags: Iterable[Flag]) -> str:
    import textwrap

    lines = [f"Usage: {program} [options] {synopsis}".rstrip(), ""]
    if about:
        lines += [textwrap.dedent(about).strip(), ""]
    lines.append("Options:")
    others: dict[str, list[str]] = {"harmless": [], "refused": []}
    for flag in flags:
        if flag.status in others:
            others[flag.status].append(flag.names.split()[-1])
            continue
        names = f"  {', '.join(flag.names.split())} {flag.placeholder}".rstrip()
        if len(names) > 30:
            lines.append(names)
            names = ""
        lines += textwrap.wrap(flag.help or "-", 100, initial_indent=f"{names:<32}", subsequent_indent=" " * 32)
    for title, status in (("Accepted, with no effect", "harmless"), ("Not supported", "refused")):
        if others[status]:
            lines += ["", *textwrap.wrap(f"{title}: {' '.join(others[status])}", 100, break_on_hyphens=False)]
    return "\n".join(lines)
