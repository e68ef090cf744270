"""The dependencies of PHP projects, through Composer."""

from __future__ import annotations

import os
from typing import Annotated, Any, NamedTuple

from natron.builtin.cmd import as_env
from natron.host.shell import Done
from natron.sdk import AbsPath, Action, Context, Irreversible, Missing, Plan, ReadContext, Report, function, state
from natron.sdk.groups import DEFAULTS, argument_group

_SWITCHES = ("--prefer-source", "--prefer-dist", "--no-scripts", "--no-plugins", "--optimize-autoloader", "--no-dev")


@argument_group
class Options(NamedTuple):
    prefer_source: bool = False
    prefer_dist: bool = False
    no_scripts: bool = False
    no_plugins: bool = False
    optimize: bool = False
    no_dev: bool = False
    quiet: bool = False
    composer_home: str | None = None
    env: Annotated[dict[str, str], as_env] | None = None


class _Composer(NamedTuple):
    ctx: ReadContext
    program: str | None
    php: str | None
    user: str | None
    options: Options

    def run(self, command: str, *arguments: str, folder: str | None = None) -> Done:
        if folder and not os.path.isdir(folder):
            raise Missing(f"The folder {folder} does not exist")
        program = self.program or self.ctx.host.shell.which("composer") or "composer"
        argv = [*filter(None, [self.php]), program, command, "--no-interaction", "--no-ansi", *arguments]
        # Trees that were written for Salt keep root's auth.json in /root itself.
        is_root = os.geteuid() == 0 and (self.user or self.ctx.host.shell.user) in (None, "root")
        home = self.options.composer_home or ("/root" if is_root else None)
        env = ({"COMPOSER_HOME": home} if home else {}) | (self.options.env or {})
        return self.ctx.query(argv, user=self.user, cwd=folder, env=env).check(f"run composer {command}")

    def resolve(self, command: str, folder: str) -> dict[str, Any] | bool:
        switches = [switch for switch, is_on in zip(_SWITCHES, self.options, strict=False) if is_on]
        done = self.run(command, "--no-progress", *switches, folder=folder)
        return self.options.quiet or done.as_result()

    def plan(self, command: str, folder: str) -> Plan:
        def run(ctx: Context) -> Report:
            comment = f"Composer {command} completed successfully"
            if isinstance(said := self.resolve(command, folder), dict):
                return Report(comment, {key: said[key] for key in ("stderr", "stdout")})
            return Report(
                f"{comment}, output silenced by quiet flag", {"new": f"composer {command} was run in {folder}"}
            )

        has = "has" if did_composer_install(self.ctx, folder) else "has not"
        changes = {
            "old": f"composer install {has} been run in {folder}",
            "new": f"composer {command} will be run in {folder}",
        }
        would = Report(f'The state of "{folder}" will be changed.', changes)
        return Plan(Action(run, would=would, reversal=Irreversible("what Composer and its scripts did is not known")))


@function("composer.did_composer_install", read_only=True)
def did_composer_install(ctx: ReadContext, dir: AbsPath) -> bool:
    """Say whether a project has `vendor/autoload.php`, which an installation that failed halfway does not leave."""
    return os.path.isfile(os.path.join(dir, "vendor", "autoload.php"))


@function("composer.install")
def install(
    ctx: Context,
    directory: AbsPath,
    composer: str | None = None,
    php: str | None = None,
    runas: str | None = None,
    options: Options = DEFAULTS,
) -> dict[str, Any] | bool:
    """Install what a project's lock file names. `composer` and `php` are the paths of those programs.

    Example: natron call composer.install /srv/shop no_dev=True runas=www-data
    """
    return _Composer(ctx, composer, php, runas, options).resolve("install", directory)


@function("composer.update")
def update(
    ctx: Context,
    directory: AbsPath,
    composer: str | None = None,
    php: str | None = None,
    runas: str | None = None,
    options: Options = DEFAULTS,
) -> dict[str, Any] | bool:
    """Install the newest versions that `composer.json` allows, and write them to the lock file."""
    return _Composer(ctx, composer, php, runas, options).resolve("update", directory)


@function("composer.selfupdate")
def selfupdate(
    ctx: Context,
    composer: str | None = None,
    php: str | None = None,
    runas: str | None = None,
    quiet: bool = False,
    composer_home: str | None = None,
) -> dict[str, Any] | bool:
    """Update Composer itself."""
    done = _Composer(ctx, composer, php, runas, Options(composer_home=composer_home)).run(
        "self-update", "--no-progress"
    )
    return quiet or done.as_result()


@state("composer.installed", manages=[])
def installed(
    ctx: ReadContext,
    name: AbsPath,
    composer: str | None = None,
    php: str | None = None,
    user: str | None = None,
    options: Options = DEFAULTS,
    *,
    always_check: bool = True,
) -> Plan:
    """Run `composer install` in the folder `name` on every run, or with `always_check: False` only until it succeeds.

    Example:
        /srv/shop:
          composer.installed:
            - user: www-data
            - no_dev: True
            - onchanges: [git: shop]
    """
    if not always_check and did_composer_install(ctx, name):
        return Plan(settled="Composer already installed this directory")
    return _Composer(ctx, composer, php, user, options).plan("install", name)


@state("composer.update", manages=[])
def updated(
    ctx: ReadContext,
    name: AbsPath,
    composer: str | None = None,
    php: str | None = None,
    user: str | None = None,
    options: Options = DEFAULTS,
) -> Plan:
    """Run `composer update` in the folder `name` on every run."""
    return _Composer(ctx, composer, php, user, options).plan("update", name)
