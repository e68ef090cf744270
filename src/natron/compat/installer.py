"""Installs, lists and removes extensions, with pip or uv."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

import natron
from natron.compat.extensions import LAYOUT, folders, homes
from natron.compat.kinds import KINDS
from natron.compat.sources import sources_in
from natron.config import Paths
from natron.errors import CommandError, UsageError, did_you_mean
from natron.host.shell import Shell

_STOOD_IN_FOR = {"salt": natron.SALT_VERSION, "natron": natron.__version__}
_COME_WITH_SALT = ("msgpack", "distro", "looseversion", "tornado", "aiohttp", "xmltodict")
"""Libraries that extensions import without declaring, since Salt depends on them."""
_DRIVERS = {
    "saltext-dockermod": ["docker"],
    "saltext-elasticsearch": ["elasticsearch"],
    "saltext-ldap": ["python-ldap"],
    "saltext-mysql": ["PyMySQL"],
    "saltext-virt": ["libvirt-python"],
}
"""What these extensions cannot work without, yet leave to the user."""


def install(paths: Paths, wanted: str, libraries: Sequence[str] = (), index_url: str | None = None) -> dict[str, Any]:
    """Install or upgrade one extension. The old version stays in place until the new one is whole."""
    parent = paths.ensure(os.path.join(paths.ensure(paths.extensions), LAYOUT))
    requirement = _requirement(wanted)
    with tempfile.TemporaryDirectory(prefix=".", dir=parent) as scratch:
        alone, home = Path(scratch, "alone"), Path(scratch, "home")
        _pip(wanted, alone, index_url, ["--no-deps", "--", requirement])
        [package] = importlib.metadata.distributions(path=[str(alone)])
        if not any(each.group.startswith(("salt.loader", "natron.")) for each in package.entry_points):
            raise CommandError(f"{package.name} is not an extension: it has no salt.loader or natron.* entry point")
        name = canonicalize_name(package.name)
        needs = [*libraries, *_undeclared(alone), *(() if libraries else _DRIVERS.get(name, ()))]
        _resolve(wanted, home, [requirement, *needs], index_url)
        return _put_in_place(home, Path(parent, name))


def install_library(paths: Paths, wanted: str, index_url: str | None = None) -> dict[str, Any]:
    """Install a library for users' own modules. It is listed and removed as an extension is."""
    try:
        name = canonicalize_name(Requirement(wanted).name)
    except InvalidRequirement:
        raise UsageError(f"'{wanted}' is not a package name", hint="Write netaddr or netaddr==1.3.0") from None
    if name in _STOOD_IN_FOR or name.startswith("saltext-"):
        raise UsageError(f"{name} is not a library", hint="Name an extension without --with. Salt is never installed")
    parent = paths.ensure(os.path.join(paths.ensure(paths.extensions), LAYOUT))
    with tempfile.TemporaryDirectory(prefix=".", dir=parent) as scratch:
        _resolve(wanted, home := Path(scratch, "home"), [wanted], index_url)
        return _put_in_place(home, Path(parent, name))


def _resolve(wanted: str, home: Path, requirements: Sequence[str], index_url: str | None) -> None:
    """Install packages with all that they need, apart from Salt and Natron."""
    stand_ins = [_stand_in(home.parent, *each) for each in _STOOD_IN_FOR.items()]
    _pip(wanted, home, index_url, ["--", *requirements, *stand_ins])
    for stood_in, version in _STOOD_IN_FOR.items():
        shutil.rmtree(home / f"{stood_in}-{version}.dist-info")


def _put_in_place(home: Path, target: Path) -> dict[str, Any]:
    if target.exists():
        target.rename(home.with_name("replaced"))
    home.rename(target)
    return {target.name: _described(str(target))}


def installed(paths: Paths) -> dict[str, Any]:
    return {os.path.basename(home): _described(home) for home in homes(paths.extensions)}


def remove(paths: Paths, wanted: str) -> str:
    """Remove an extension with its libraries, and give its full name."""
    known = {os.path.basename(home): home for home in homes(paths.extensions)}
    for name in map(canonicalize_name, (wanted, f"saltext-{wanted}")):
        if name in known:
            with tempfile.TemporaryDirectory(prefix=".", dir=os.path.dirname(known[name])) as scratch:
                os.rename(known[name], os.path.join(scratch, name))
            return name
    hint = did_you_mean(wanted, known) or "natron extension list shows those that are"
    raise CommandError(f"The extension '{wanted}' is not installed", hint=hint)


def _requirement(wanted: str) -> str:
    """`vault` stands for `saltext-vault`. A path, a URL and a name with a hyphen or dot are taken as they are."""
    if "://" in wanted:
        return wanted
    if os.sep in wanted or wanted.endswith((".whl", ".tar.gz")):
        if not os.path.exists(wanted):
            raise UsageError(f"There is no file or folder {wanted}")
        return os.path.abspath(wanted)
    try:
        name = canonicalize_name(Requirement(wanted).name)
    except InvalidRequirement:
        raise UsageError(f"'{wanted}' is not a package name", hint="Write vault or saltext-vault==1.8.0") from None
    return wanted if "-" in name else f"saltext-{wanted}"


def _pip(wanted: str, target: Path, index_url: str | None, arguments: Sequence[str]) -> None:
    shell = Shell()
    if importlib.util.find_spec("pip"):
        program = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check", "--no-input"]
    elif uv := shell.which("uv"):
        program = [uv, "pip", "install", "--python", sys.executable, "--link-mode=copy"]
    elif pip := shell.which("pip3") or shell.which("pip"):
        program = [pip, "--python", sys.executable, "install", "--disable-pip-version-check", "--no-input"]
    else:
        raise CommandError("Installing an extension takes pip or uv, and neither is here")
    index = ["--index-url", index_url] if index_url else []
    shell.run([*program, "--quiet", "--target", str(target), *index, *arguments]).check(f"install {wanted}")


def _stand_in(folder: Path, name: str, version: str) -> str:
    """An empty wheel that satisfies every dependency on a package, so that the resolver never fetches it."""
    path = folder / f"{name}-{version}-py3-none-any.whl"
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nGenerator: natron\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as wheel:
        for file, text in files.items():
            wheel.writestr(f"{name}-{version}.dist-info/{file}", text)
    return str(path)


def _undeclared(package: Path) -> list[str]:
    statement = re.compile(rb"^\s*(?:import|from) (\w+)", re.MULTILINE)
    imported = {name.decode() for file in package.rglob("*.py") for name in statement.findall(file.read_bytes())}
    return [library for library in _COME_WITH_SALT if library in imported]


def _described(home: str) -> dict[str, Any]:
    packages = {canonicalize_name(each.name): each for each in importlib.metadata.distributions(path=[home])}
    package = packages.get(canonicalize_name(os.path.basename(home)))
    if package is None:
        return {"version": "damaged: install it again"}
    offers = {
        kind: [source.stem for folder in folders([home], kind) for source in sources_in(folder, kind)]
        for kind in KINDS
        if kind != "utils"
    }
    for each in package.entry_points:
        if each.group.startswith("natron."):
            offers.setdefault(each.group.removeprefix("natron."), []).append(each.name)
    return {"version": package.version, **{kind: names for kind, names in offers.items() if names}}
