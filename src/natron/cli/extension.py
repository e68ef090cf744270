"""Install, list or remove Salt extensions and native plugins."""

from __future__ import annotations

from natron.cli import flags
from natron.compat import installer
from natron.config.settings import Role
from natron.output import display

_FLAGS = [
    flags.Flag("--on-master", "on_master", help="Act on the master's extensions: runners, pillars, sdb and returners"),
    flags.Flag("--proxyid", "proxyid", "str", "Act on the extensions of this proxy minion"),
    flags.Flag(
        "--with",
        "libraries",
        "str",
        "Also install these libraries, separated by spaces. With no NAME, for your own modules",
    ),
    flags.Flag("--index-url", "index_url", "str", "The package index to use in place of pip's own setting"),
]


def main(argv: list[str]) -> int:
    line = flags.parse(
        "extension",
        argv,
        "install NAME... | list | remove NAME...",
        about="Manage this minion's extensions. NAME is a package such as saltext-vault, or just vault, "
        "with or without a version; a wheel; a source folder; or a URL. Salt itself is never installed.",
        extra=_FLAGS,
        groups=["output", "config"],
    )
    action, *names = line.words or [""]
    libraries = (line["libraries"] or "").split() if action == "install" else []
    if action not in ("install", "list", "remove") or bool(names or libraries) == (action == "list"):
        raise line.misuse("Write 'install NAME', 'list' or 'remove NAME'")
    role: Role = "master" if line["on_master"] else "proxy" if line["proxyid"] else "minion"
    opts = line.load_config(role, **({"id": line["proxyid"]} if role == "proxy" else {}))
    if action == "list":
        display(installer.installed(opts.paths), opts)
    for library in () if names else libraries:
        display(installer.install_library(opts.paths, library, line["index_url"]), opts)
    for name in names:
        if action == "install":
            display(installer.install(opts.paths, name, libraries, line["index_url"]), opts)
        else:
            display({installer.remove(opts.paths, name): "removed"}, opts)
    return 0
