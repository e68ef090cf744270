"""What Apache says of itself, and turning its parts on and off."""

from __future__ import annotations

import re
from typing import Any, Literal

from natron.builtin.apache.directives import render
from natron.builtin.apache.switches import WORDS, Kind, Switch
from natron.engine.changes import apply_change
from natron.host.shell import Done
from natron.sdk import AbsPath, Context, ReadContext, Report, function


def _control(ctx: ReadContext, *arguments: str) -> Done:
    program = "apache2ctl" if ctx.host.shell.which("apache2ctl") else "apachectl"
    return ctx.query([program, *arguments]).check()


@function("apache.version", read_only=True)
def version(ctx: Context) -> str:
    """The server's version, such as `Apache/2.4.62 (Debian)`."""
    return _control(ctx, "-v").stdout.partition("\n")[0].partition(": ")[2]


@function("apache.fullversion", read_only=True)
def fullversion(ctx: Context) -> dict[str, Any]:
    """The server's version, and how it was built."""
    text = _control(ctx, "-V").stdout
    facts = {key.lower().replace(" ", "_"): value for key, value in re.findall(r"^ *([\w' ]+): +(.*)", text, re.M)}
    return {"compiled_with": re.findall(r"^ -D (.*)", text, re.M), **facts}


@function("apache.modules", read_only=True)
def modules(ctx: Context) -> dict[str, list[str]]:
    """The `static` and the `shared` modules that the configuration loads."""
    text = _control(ctx, "-M").stdout
    return {kind: re.findall(rf"(\S+) \({kind}\)", text) for kind in ("static", "shared")}


@function("apache.servermods", read_only=True)
def servermods(ctx: Context) -> list[str]:
    """The modules that are compiled in."""
    return re.findall(r"\S+\.c$", _control(ctx, "-l").stdout, re.M)


@function("apache.signal")
def signal(ctx: Context, signal: Literal["start", "stop", "restart", "graceful", "graceful-stop", "configtest"]) -> str:
    """Start, stop or restart the server, or check its configuration."""
    done = _control(ctx, "-t") if signal == "configtest" else _control(ctx, "-k", signal)
    return done.stderr.strip() or done.stdout.strip() or f'Command: "{" ".join(done.argv)}" completed successfully!'


@function("apache.config")
def write_config(ctx: Context, name: AbsPath, config: Any, edit: bool = True) -> str:
    """The text that `apache.configfile` makes of `config`. With `edit`, it is also written to the file `name`."""
    text = render(config)
    if edit:
        ctx.files.write_atomically(name, f"{text}\n".encode())
    return text


def _switch(ctx: Context, kind: Kind, name: str, on: bool) -> dict[str, str]:
    if change := Switch.named(ctx, kind, name).change(on, Report(), Report()):
        apply_change(ctx, change)
    word, verb = WORDS[kind].title(), "Enable" if on else "Disable"
    return {"Name": f"Apache2 {verb} {word}", word: name, "Status": f"{word} {name} {verb.lower()}d"}


@function("apache.check_mod_enabled", read_only=True)
def check_mod_enabled(ctx: Context, mod: str) -> bool:
    """Whether a module is enabled."""
    return Switch.named(ctx, "module", mod).is_on


@function("apache.a2enmod", exclusive=True)
def a2enmod(ctx: Context, mod: str) -> dict[str, str]:
    """Enable a module."""
    return _switch(ctx, "module", mod, True)


@function("apache.a2dismod", exclusive=True)
def a2dismod(ctx: Context, mod: str) -> dict[str, str]:
    """Disable a module."""
    return _switch(ctx, "module", mod, False)


@function("apache.check_site_enabled", read_only=True)
def check_site_enabled(ctx: Context, site: str) -> bool:
    """Whether a site is enabled."""
    return Switch.named(ctx, "site", site).is_on


@function("apache.a2ensite", exclusive=True)
def a2ensite(ctx: Context, site: str) -> dict[str, str]:
    """Enable a site."""
    return _switch(ctx, "site", site, True)


@function("apache.a2dissite", exclusive=True)
def a2dissite(ctx: Context, site: str) -> dict[str, str]:
    """Disable a site."""
    return _switch(ctx, "site", site, False)


@function("apache.check_conf_enabled", read_only=True)
def check_conf_enabled(ctx: Context, conf: str) -> bool:
    """Whether a snippet is enabled."""
    return Switch.named(ctx, "conf", conf).is_on


@function("apache.a2enconf", exclusive=True)
def a2enconf(ctx: Context, conf: str) -> dict[str, str]:
    """Enable a snippet."""
    return _switch(ctx, "conf", conf, True)


@function("apache.a2disconf", exclusive=True)
def a2disconf(ctx: Context, conf: str) -> dict[str, str]:
    """Disable a snippet."""
    return _switch(ctx, "conf", conf, False)
