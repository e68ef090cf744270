"""Compare each built-in signature with Salt's, and write `src/natron/data/positions.tsv`.

    python tools/positions.py SITE_PACKAGES...

Each folder holds a `salt` package, newest first. Only the names of arguments are read. It prints each function that
takes an argument in another place than Salt does, and then exits with 1.
"""

import ast
import re
import sys
from pathlib import Path

import natron.data
from natron.sdk.registry import REGISTRIES
from natron.sdk.salt_calls import SPELLINGS

TABLE = Path(natron.data.__file__).with_name("positions.tsv")
SYSTEMS = {"yumpkg": "RedHat", "zypperpkg": "Suse", "pacmanpkg": "Arch", "pkgng": "FreeBSD", "pw_user": "FreeBSD"}
"""The files whose order holds on one `os_family` alone."""
PREFERRED = re.compile(r"aptpkg|useradd|groupadd|systemd_service|x509_v2|linux_\w+|debian_\w+|localemod")
FOREIGN = re.compile(r"(win|mac|aix|solaris|openbsd|netbsd|smartos|rest|dummy|nxos|gentoo|freebsd|bsd|ssh_pkg|ssh_ser)")


def signatures(path):
    """The family that a file offers, and each function's positional arguments."""
    body, family, aliases = ast.parse(path.read_text()).body, path.stem, {}
    found = {each.name: [one.arg for one in each.args.args] for each in body if isinstance(each, ast.FunctionDef)}
    for node in (each for each in body if isinstance(each, ast.Assign)):
        name, value = ast.unparse(node.targets[0]), node.value
        if name == "__virtualname__" and isinstance(value, ast.Constant):
            family = value.value
        elif name == "__func_alias__":
            aliases = ast.literal_eval(value)
        elif isinstance(value, ast.Call) and "alias_function" in ast.unparse(value.func):
            found[name] = found.get(ast.unparse(value.args[0]), [])
    return {f"{family}.{aliases.get(name, name)}": arguments for name, arguments in found.items()}


def salts(folders, kind):
    """Each function's arguments by `os_family`, where "" stands for any."""
    orders = {}
    for folder in folders:
        paths = [path for path in sorted(Path(folder, "salt", kind).glob("*.py")) if not FOREIGN.match(path.stem)]
        for path in sorted(paths, key=lambda path: not PREFERRED.fullmatch(path.stem)):
            for name, arguments in signatures(path).items():
                spelled = [SPELLINGS.get(name, {}).get(each, each).removesuffix("_") for each in arguments]
                orders.setdefault(name, {}).setdefault(SYSTEMS.get(path.stem, ""), spelled)
    return orders


def agree(one, other):
    return all(a == b for a, b in zip(one, other, strict=False))


def main(folders):
    rows, faults = {}, []
    for kind in ("modules", "runners", "states"):
        orders = salts(folders, kind)
        for name in sorted(orders.keys() & {*REGISTRIES[kind].names()}):
            signature = REGISTRIES[kind].find(name).signature
            own = usual = signature.positional
            for system, order in sorted(orders[name].items()):
                # A state gets all its arguments by name, so the order of its own signature is free.
                if (system or kind == "states") and not agree(order, usual):
                    rows.setdefault((kind, system, " ".join(order)), []).append(name)
                elif not agree(order, own):
                    faults.append(f"{kind} {name}: Salt has ({', '.join(order)}), and Natron ({', '.join(own)})")
                elif len(order) > len(usual) and usual is own and not signature.takes_more_args:
                    rows.setdefault((kind, "", " ".join(usual := order)), []).append(name)
    lines = [f"{kind}\t{' '.join(names)}\t{system}\t{order}\n" for (kind, system, order), names in rows.items()]
    TABLE.write_text("".join(["kind\tnames\tos_family\targuments\n", *lines]))
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
