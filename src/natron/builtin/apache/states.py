"""States for Apache's modules, sites, snippets and configuration files."""

from __future__ import annotations

from typing import Any

from natron.builtin.apache.directives import render
from natron.builtin.apache.switches import Kind, Switch
from natron.sdk import AbsPath, Plan, ReadContext, Report, Rewrite, TextFile, state


def _switching(ctx: ReadContext, kind: Kind, name: str, on: bool) -> Plan:
    word, changes = ("enabled", {"old": None, "new": name}) if on else ("disabled", {"old": name, "new": None})
    would, done = (Report(f"Apache {kind} {name} {tense} {word}.", changes) for tense in ("is set to be", "was"))
    change = Switch.named(ctx, kind, name).change(on, would, done)
    return Plan(change) if change else Plan(settled=f"{name} already {word}.")


@state("apache_module.enabled", "apache_module.enable", manages="Apache module")
def module_enabled(ctx: ReadContext, name: str) -> Plan:
    """Keep a module enabled, with those that it depends on."""
    return _switching(ctx, "module", name, True)


@state("apache_module.disabled", "apache_module.disable", manages="Apache module")
def module_disabled(ctx: ReadContext, name: str) -> Plan:
    """Keep a module disabled. It fails while another that is enabled depends on it."""
    return _switching(ctx, "module", name, False)


@state("apache_site.enabled", manages="Apache site")
def site_enabled(ctx: ReadContext, name: str) -> Plan:
    """Keep a file of `sites-available` enabled."""
    return _switching(ctx, "site", name, True)


@state("apache_site.disabled", manages="Apache site")
def site_disabled(ctx: ReadContext, name: str) -> Plan:
    """Keep a site disabled."""
    return _switching(ctx, "site", name, False)


@state("apache_conf.enabled", manages="Apache snippet")
def conf_enabled(ctx: ReadContext, name: str) -> Plan:
    """Keep a file of `conf-available` enabled."""
    return _switching(ctx, "conf", name, True)


@state("apache_conf.disabled", manages="Apache snippet")
def conf_disabled(ctx: ReadContext, name: str) -> Plan:
    """Keep a snippet disabled."""
    return _switching(ctx, "conf", name, False)


@state("apache.configfile", manages="file")
def configfile(ctx: ReadContext, name: AbsPath, config: Any) -> Plan:
    """Keep a file of directives. In `config`, a mapping is a section, and its key `this` is the section's argument."""
    old, new = ctx.files.read_bytes(name), render(config)
    file = TextFile(old)
    if old is not None and file.plain.strip() == new.strip():
        return Plan(settled="Configuration is up to date.")
    changes = {"old": file.text, "new": new}
    would, done = Report("Configuration will update.", changes), Report("Successfully created configuration.", changes)
    return Plan(Rewrite(ctx, name, f"{new}\n".encode(), would=would, done=done))
