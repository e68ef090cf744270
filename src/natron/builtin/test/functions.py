"""Functions for checking that a minion works, and how it reads arguments."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any

from natron import __version__
from natron.errors import ArgumentError, CommandError, NatronError
from natron.sdk import Context, function

_SALT_FILES = {
    "Apt": "aptpkg",
    "Dnf": "yumpkg",
    "Tdnf": "yumpkg",
    "Zypper": "zypperpkg",
    "Apk": "apkpkg",
    "Pacman": "pacmanpkg",
    "FreeBsdPkg": "pkgng",
    "Systemd": "systemd_service",
    "SysVInit": "debian_service",
    "OpenRc": "gentoo_service",
    "FreeBsdRc": "freebsdservice",
}


@function("test.ping", read_only=True)
def ping(ctx: Context) -> bool:
    """Return True, to show that the minion answers. A proxy asks its device.

    Example: natron exec '*' test.ping
    """
    return True if ctx.device is None else bool(ctx.device.ping(ctx))


@function("test.echo", read_only=True)
def echo(ctx: Context, text: Any) -> Any:
    """Return the argument."""
    return text


@function("test.true", read_only=True)
def true(ctx: Context) -> bool:
    """Return True."""
    return True


@function("test.false", read_only=True)
def false(ctx: Context) -> bool:
    """Return False."""
    return False


@function("test.sleep")
def sleep(ctx: Context, length: float) -> bool:
    """Wait for `length` seconds."""
    time.sleep(max(length, 0))
    return True


@function("test.rand_sleep")
def rand_sleep(ctx: Context, max_: int = 60) -> bool:
    """Wait for a random time of up to `max` seconds."""
    import random

    return sleep(ctx, random.uniform(0, max_))


@function("test.version", read_only=True)
def version(ctx: Context) -> str:
    """The version of Salt that this minion is compatible with. `test.versions_information` has Natron's own."""
    return str(ctx.grains["saltversion"])


@function("test.versions_information", read_only=True)
def versions_information(ctx: Context) -> dict[str, dict[str, str | None]]:
    """The versions of Natron, its libraries and the system."""
    import platform
    from importlib import metadata

    def installed(name: str) -> str | None:
        try:
            return metadata.version(name)
        except metadata.PackageNotFoundError:
            return None

    libraries = ("cryptography", "Jinja2", "msgspec", "napalm", "netmiko", "psutil", "PyYAML", "SQLAlchemy", "uvloop")
    return {
        "Salt Version": {"Natron": __version__, "Salt": version(ctx)},
        "Python Version": {"Python": platform.python_version()},
        "Dependency Versions": {name: installed(name) for name in libraries},
        "System Versions": {"machine": platform.machine(), "release": platform.release(), "system": platform.system()},
    }


@function("test.versions_report", "test.versions", read_only=True)
def versions_report(ctx: Context) -> str:
    """`test.versions_information` as text."""
    return "\n\n".join(
        "\n".join([f"{title}:", *(f"{name:>14}: {value or 'Not Installed'}" for name, value in section.items())])
        for title, section in versions_information(ctx).items()
    )


@function("test.conf_test", read_only=True)
def conf_test(ctx: Context) -> Any:
    """The value of the setting `test.foo`."""
    return ctx.call("config.option", "test.foo")


@function("test.get_opts", read_only=True)
def get_opts(ctx: Context) -> dict[str, Any]:
    """This minion's settings."""
    return dict(ctx.opts)


@function("test.opts_pkg", read_only=True)
def opts_pkg(ctx: Context) -> dict[str, Any]:
    """This minion's settings, with its grains."""
    return {**ctx.opts, "grains": dict(ctx.grains)}


@function("test.cross_test")
def cross_test(ctx: Context, func: str, args: Iterable[Any] | None = None) -> Any:
    """Call another function."""
    return ctx.call(func, *(args or ()))


@function("test.kwarg", read_only=True)
def kwarg(ctx: Context, /, **kwargs: Any) -> dict[str, Any]:
    """Return the keyword arguments."""
    return kwargs


@function("test.arg", "test.arg_clean", read_only=True)
def arg(ctx: Context, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """Return the arguments as they arrived.

    Example: natron call test.arg 1 two three='[3]'
    """
    return {"args": list(args), "kwargs": kwargs}


@function("test.arg_type", read_only=True)
def arg_type(ctx: Context, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
    """Return the type of each argument."""
    return {
        "args": [str(type(each)) for each in args],
        "kwargs": {key: str(type(each)) for key, each in kwargs.items()},
    }


@function("test.arg_repr", read_only=True)
def arg_repr(ctx: Context, /, *args: Any, **kwargs: Any) -> dict[str, str]:
    """Return the arguments as Python would write them."""
    return {"args": repr(args), "kwargs": repr(kwargs)}


@function("test.fib", read_only=True)
def fib(ctx: Context, num: int) -> list[float]:
    """A Fibonacci number, and the seconds that it took."""
    if num < 0:
        raise ArgumentError("test.fib needs a number that is not negative")
    began, current, following = time.perf_counter(), 0, 1
    for _ in range(num):
        current, following = following, current + following
    return [current, time.perf_counter() - began]


@function("test.collatz", read_only=True)
def collatz(ctx: Context, start: int) -> list[Any]:
    """The Collatz sequence from `start` until just before 1, and the seconds that it took."""
    if start < 1:
        raise ArgumentError("test.collatz needs a positive number")
    began, steps = time.perf_counter(), []
    while start != 1:
        steps.append(start)
        start = start * 3 + 1 if start % 2 else start // 2
    return [steps, time.perf_counter() - began]


@function("test.outputter", read_only=True)
def outputter(ctx: Context, data: Any) -> Any:
    """Return `data`, to try an outputter on."""
    return data


@function("test.retcode", read_only=True)
def retcode(ctx: Context, code: int = 42) -> bool:
    """End the job with this exit status."""
    ctx.retcode = code
    return True


@function("test.provider", read_only=True)
def provider(ctx: Context, module: str) -> str:
    """The name of the file that supplies a family of functions; empty if there is no such family."""
    for name in ctx.catalog.names("modules"):
        if name.startswith(f"{module}."):
            source = ctx.catalog.get("modules", name).implementation.__module__
            return _salt_file(ctx, module) if source.startswith("natron.") else source.rpartition(".")[2]
    return ""


def _salt_file(ctx: Context, family: str) -> str:
    """Trees branch on which of Salt's files supplies `pkg` or `service`."""
    from natron.builtin.pkg import package_manager
    from natron.builtin.service import service_manager

    if (make := {"pkg": package_manager, "service": service_manager}.get(family)) is None:
        return family
    try:
        return _SALT_FILES.get(type(make(ctx.host)).__name__, family)
    except NatronError:
        return ""


@function("test.providers", read_only=True)
def providers(ctx: Context) -> dict[str, str]:
    """`test.provider` for every family."""
    return {family: provider(ctx, family) for family in sorted({name.partition(".")[0] for name in ctx.functions})}


@function("test.random_hash", "test.rand_str", read_only=True)
def random_hash(ctx: Context, size: int = 9999999999, hash_type: str | None = None) -> str:
    """The hash of a random number of up to `size`."""
    import secrets

    from natron.host.files import hash_content

    number = str(secrets.randbelow(abs(size) + 1)).encode()
    return hash_content(number, hash_type or ctx.opts.hash_type or "sha256")


@function("test.exception", read_only=True)
def exception(ctx: Context, message: str = "Test Exception") -> None:
    """Raise an exception, as a faulty function would."""
    raise Exception(message)


@function("test.raise_exception", read_only=True)
def raise_exception(ctx: Context, name: str, *args: Any) -> bool:
    """Raise one of Python's exceptions, or one of Salt's, by name. False if there is none of that name."""
    import builtins

    salts = {"CommandExecutionError": CommandError, "SaltInvocationError": ArgumentError}
    if name in salts:
        raise salts[name](" ".join(map(str, args)))
    kind = getattr(builtins, name, None)
    if isinstance(kind, type) and issubclass(kind, Exception):
        raise kind(*args)
    return False


@function("test.assertion", read_only=True)
def assertion(ctx: Context, assertion: Any) -> None:
    """Fail unless the argument is true."""
    if not assertion:
        raise AssertionError(f"{assertion!r} is not true")


@function("test.stack", read_only=True)
def stack(ctx: Context) -> str:
    """The Python stack of this call."""
    import traceback

    return "".join(traceback.format_stack())


@function("test.try")
def try_(ctx: Context, module: str, return_try_exception: bool = False, **kwargs: Any) -> Any:
    """Call a function, and give None (or with `return_try_exception` the error's text) if it fails."""
    try:
        return ctx.call(module, **kwargs)
    except Exception as error:
        return str(error) if return_try_exception else None


@function("test.attr_call", read_only=True)
def attr_call(ctx: Context) -> Any:
    """Call `grains.items` from another function."""
    return ctx.call("grains.items")
