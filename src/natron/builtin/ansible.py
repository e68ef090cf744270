"""Ansible's playbooks."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from typing import Any

from natron.sdk import (
    AbsPath,
    Change,
    CommandError,
    Context,
    Irreversible,
    Missing,
    Names,
    Plan,
    ReadContext,
    Report,
    function,
    state,
)
from natron.sdk.arguments import as_names


@function("ansible.playbooks")
def playbooks(
    ctx: ReadContext,
    playbook: str,
    rundir: AbsPath | None = None,
    check: bool = False,
    diff: bool = False,
    extra_vars: Any = None,
    flush_cache: bool = False,
    forks: int = 5,
    inventory: Any = None,
    limit: str | None = None,
    *,
    module_path: str | None = None,
    skip_tags: Names | None = None,
    start_at_task: str | None = None,
    tags: Names | None = None,
    playbook_kwargs: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Run a playbook, and give what Ansible's `json` callback reports, with the `retcode`.

    `extra_vars` is a mapping, which stays off the command line, or `@FILE`. `playbook_kwargs` are further long options.
    The callback is in the collection ansible.posix, which the package `ansible` has and `ansible-core` lacks.

    Example: natron call ansible.playbooks site.yml rundir=/srv/ansible tags=web
    """
    options = {"check": check, "diff": diff, "flush_cache": flush_cache, "forks": forks, "limit": limit}
    options |= {"module_path": module_path, "start_at_task": start_at_task}
    options |= {"tags": ",".join(tags or ()), "skip_tags": ",".join(skip_tags or ()), **(playbook_kwargs or {})}
    flags = {f"--{key.replace('_', '-')}": value for key, value in options.items() if value}
    argv = [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]
    argv += [
        f"--inventory={each}" for each in ([inventory] if isinstance(inventory, str) else as_names(inventory or []))
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as variables:
        if isinstance(extra_vars, Mapping):
            json.dump(dict(extra_vars), variables, default=str)
            variables.flush()
            if ctx.host.shell.user:
                shutil.chown(variables.name, ctx.host.shell.user)
            extra_vars = f"@{variables.name}"
        argv += [f"--extra-vars={extra_vars}"] if extra_vars else []
        env = {"ANSIBLE_STDOUT_CALLBACK": "json", "ANSIBLE_RETRY_FILES_ENABLED": "0", "LC_ALL": "C.UTF-8"}
        done = ctx.query(["ansible-playbook", *argv, "--", playbook], cwd=rundir, env=env)
    try:
        report, _ = json.JSONDecoder().raw_decode(done.stdout, f"\n{done.stdout}".index("\n{"))
    except ValueError:
        raise CommandError(f"Cannot run {playbook}: {(done.stderr or done.stdout).strip()}") from None
    return report | {"retcode": done.retcode} | ({} if done.ok else {"stderr": done.stderr.strip()})


def _outcome(name: str, report: Mapping[str, Any], is_real: bool) -> Report:
    changes: dict[str, Any] = {}
    for play in report["plays"]:
        for task in play["tasks"]:
            for host, seen in task["hosts"].items():
                if seen.get("changed") or seen.get("failed") or seen.get("unreachable"):
                    detail = seen.get("diff", seen.get("changes", {})) if seen.get("changed") else seen.get("msg")
                    changes.setdefault(play["play"]["name"], {}).setdefault(task["task"]["name"], {})[host] = detail
    if report["retcode"]:
        return Report(f"There were some issues running the playbook {name}. {report['stderr']}".strip(), changes, False)
    if not report["stats"]:
        return Report(f"The playbook {name} ran no task on any host", result=False)
    if not any(each["changed"] for each in report["stats"].values()):
        return Report(f"No changes to be made from playbook {name}", result=True)
    return Report(f"Changes {'were made by' if is_real else 'will be made from'} playbook {name}", changes)


class _Playbook(Change):
    def __init__(self, name: str, folder: str | None, options: Mapping[str, Any], is_fetched: bool) -> None:
        self._name, self._folder, self._options, self._is_fetched = name, folder, options, is_fetched

    def reversal(self) -> Irreversible:
        return Irreversible("what a playbook did is not known")

    def _run(self, ctx: ReadContext, **more: Any) -> dict[str, Any]:
        if not os.path.exists(path := os.path.join(self._folder or "", self._name)) and self._name.endswith("ml"):
            raise Missing(f"The playbook {path} does not exist")
        return ctx.find("modules", "ansible.playbooks")(ctx, self._name, self._folder, **{**self._options, **more})

    def preview(self, ctx: ReadContext) -> Report:
        if not self._is_fetched:
            return Report(f"The playbook {self._name} would be run")
        return _outcome(self._name, self._run(ctx, check=True, diff=True), is_real=False)

    def apply(self, ctx: Context) -> Report:
        return _outcome(self._name, self._run(ctx), is_real=True)


@state("ansible.playbooks", manages=[])
def run(
    ctx: ReadContext,
    name: str,
    rundir: AbsPath | None = None,
    git_repo: str | None = None,
    git_kwargs: Mapping[str, Any] | None = None,
    ansible_kwargs: Mapping[str, Any] | None = None,
) -> Plan:
    """Run a playbook on every run, and report the tasks that changed something. A dry run uses Ansible's `--check`.

    With `git_repo`, `rundir` is first brought up to date by `git.latest`, which gets `git_kwargs`.
    `ansible_kwargs` go to the function `ansible.playbooks`.
    """
    fetching: tuple[Change, ...] = ()
    if git_repo:
        rundir = rundir or os.path.join(ctx.opts.paths.cache, "ansible", hashlib.sha256(git_repo.encode()).hexdigest())
        fetching = ctx.find("states", "git.latest")(ctx, git_repo, target=rundir, **git_kwargs or {}).changes
    return Plan(*fetching, _Playbook(name, rundir, ansible_kwargs or {}, not fetching))
