"""The locales that a machine has, and its default one."""

from __future__ import annotations

import re

from natron.engine.changes import apply_change
from natron.host.assignments import read_assignments, with_assignment
from natron.sdk import (
    Action,
    ArgumentError,
    CommandError,
    Context,
    Irreversible,
    Missing,
    Plan,
    ReadContext,
    Report,
    function,
    state,
)
from natron.sdk.edits import Access, Rewrite, TextFile

_NAME = re.compile(r"(?P<base>\w+)(?:\.(?P<codeset>[\w-]+))?(?P<modifier>@\w+)?(?:\s+(?P<charmap>[\w-]+))?")
_WANTED, _SUPPORTED = "/etc/locale.gen", "/usr/share/i18n/SUPPORTED"


def _parts(locale: str) -> re.Match[str]:
    if not (match := _NAME.fullmatch(locale.strip())):
        raise ArgumentError(f"{locale!r} is not the name of a locale, such as en_US.UTF-8")
    return match


def _key(locale: str) -> tuple[str, ...] | None:
    """What the spellings `en_US.utf8`, `en_US.UTF-8` and `en_US.UTF-8 UTF-8` have in common."""
    match = _NAME.fullmatch(locale.strip())
    return match and (match["base"], re.sub("[-_]", "", match["codeset"] or "").lower(), match["modifier"] or "")


def _settings_file(ctx: ReadContext) -> str:
    if ctx.grains["kernel"] != "Linux":
        raise CommandError("Only Linux has a system locale", hint="On FreeBSD, set 'lang' in /etc/login.conf")
    return "/etc/default/locale" if ctx.grains["os_family"] == "Debian" else "/etc/locale.conf"


def _default_change(ctx: ReadContext, locale: str) -> Rewrite:
    path, name = _settings_file(ctx), _parts(locale)[0].split()[0]
    if not avail(ctx, name):
        raise Missing(f"The locale {name} is not available", hint="Generate it first, with locale.present")
    would, done = Report(f"System locale {name} needs to be set"), Report(f"Set system locale {name}", {"locale": name})
    data = with_assignment(ctx.files.read_bytes(path), "LANG", name)
    return Rewrite(ctx, path, data, would=would, done=done, parents=Access(mode=0o755))


@function("locale.list_avail", read_only=True)
def list_avail(ctx: ReadContext) -> list[str]:
    """The locales that can be used."""
    return ctx.query(["locale", "-a"]).check("list the locales").stdout.split()


@function("locale.avail", read_only=True)
def avail(ctx: ReadContext, locale: str) -> bool:
    """Whether a locale can be used."""
    return _key(_parts(locale)[0]) in map(_key, list_avail(ctx))


@function("locale.get_locale", read_only=True)
def get_locale(ctx: ReadContext) -> str:
    """The default locale; empty if none is set."""
    return read_assignments(ctx.files.read_bytes(_settings_file(ctx))).get("LANG", "")


@function("locale.set_locale", exclusive=True)
def set_locale(ctx: Context, locale: str) -> bool:
    """Set the default locale, for later logins and services."""
    apply_change(ctx, _default_change(ctx, locale))
    return True


def _definition(ctx: ReadContext, locale: str) -> str:
    """A locale's name and character map, as a line of locale.gen."""
    parts = _parts(locale)
    name, supported = parts[0].split()[0], TextFile(ctx.files.read_bytes(_SUPPORTED)).lines
    if listed := next((line for line in supported if _key(line) == _key(name)), None):
        return str(listed)
    if not ctx.files.kind(f"/usr/share/i18n/locales/{parts['base']}{parts['modifier'] or ''}"):
        hint = "Check its spelling, and that the package locales (glibc-locale-source on RedHat) is installed"
        raise Missing(f"There is no definition of the locale {name}", hint=hint)
    return f"{name} {re.sub('(?i)^utf-?8$', 'UTF-8', parts['charmap'] or parts['codeset'] or 'UTF-8')}"


@function("locale.gen_locale", exclusive=True)
def gen_locale(ctx: Context, locale: str) -> bool:
    """Generate a locale, and list it in /etc/locale.gen, if there is one, so that upgrades keep it."""
    name, charmap = (entry := _definition(ctx, locale)).split()
    source = _parts(name).expand(r"\g<base>\g<modifier>")
    aliases = ["-A", path] if ctx.files.kind(path := "/usr/share/locale/locale.alias") else []
    ctx.run(["localedef", "-i", source, "-f", charmap, *aliases, name]).check(f"generate the locale {name}")
    file = TextFile(data := ctx.files.read_bytes(_WANTED))
    if data is not None and _key(name) not in map(_key, file.lines):
        lines: list[str] = [*file.lines]
        commented = [(at, line) for at, line in enumerate(file.lines) if line.lstrip("#").split() == entry.split()]
        for at, line in commented[-1:]:  # An earlier one would be an example in the heading.
            lines[at] = line.changed(entry)
        ctx.files.write_atomically(_WANTED, file.render(lines if commented else [*lines, entry]))
    return True


@state("locale.present", exclusive=True, manages="locale")
def present(ctx: ReadContext, name: str) -> Plan:
    """Keep a locale, such as `de_DE.UTF-8`, generated."""
    if avail(ctx, name):
        return Plan(settled=f"Locale {name} is already present")
    _definition(ctx, name)
    would, done = Report(f"Locale {name} needs to be generated"), Report(f"Generated locale {name}", {"locale": name})
    stays = Irreversible("a generated locale stays, as programs may have come to use it")
    return Plan(Action(lambda ctx: gen_locale(ctx, name), would=would, done=done, reversal=stays))


@state("locale.system", manages="locale")
def system(ctx: ReadContext, name: str) -> Plan:
    """Keep a locale the default. It must be present."""
    if _key(get_locale(ctx)) == _key(_parts(name)[0]):
        return Plan(settled=f"System locale {name} already set")
    return Plan(_default_change(ctx, name))
