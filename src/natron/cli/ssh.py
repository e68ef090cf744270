"""`natron ssh`: run a command, a function or states on hosts that have no minion."""

from __future__ import annotations

import functools
import os
import queue
import shlex
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from natron.cli import flags
from natron.cli.returns import show_job
from natron.config import Config
from natron.config.places import personal_root
from natron.errors import CommandError, NatronError, UsageError
from natron.logs import setup_logging
from natron.node.node import Outcome, new_jid
from natron.output import check_outputter, display
from natron.sdk.context import Job
from natron.ssh.connection import Connector
from natron.ssh.hosts import Host
from natron.ssh.roster import Roster
from natron.wire.fleet import Return, Started, Update, local_fleet

Work = Callable[[Host], Outcome]

_ABOUT = """A host needs sshd, sh and, except for --raw, Python 3.11 or later.

Examples:
  natron ssh '*' state.apply test=True
  natron ssh --roster ansible --roster-file hosts.ini webservers -r uptime
  natron ssh --bootstrap --sudo 'web*'"""
_OWN_FLAGS = [
    flags.Flag("--bootstrap", "bootstrap", help="Install a minion on the hosts, and enrol it with this master"),
    flags.Flag("--master", "master", "str", help="With --bootstrap, the address at which the hosts reach this master"),
    flags.Flag("--install-root", "install_root", "str", help="With --bootstrap, a folder to install under"),
]
_AT_ONCE = 25
_SOME_FAILED = 20
"""The status of `salt-ssh` when any host fails."""


def main(argv: list[str]) -> int:
    line = flags.parse("ssh", argv, "TARGET FUNCTION [ARGUMENTS...]", about=_ABOUT, extra=_OWN_FLAGS)
    opts = _settings(line)
    check_outputter(opts)
    setup_logging(opts, log_file=line["log_file"] or os.devnull)
    roster = Roster(opts, _for_every_host(line))
    if line["list_hosts"]:
        display({roster.path: {host.id: host.host for host in roster.hosts}}, opts)
        return 0
    if len(line.words) < 2 - bool(line["bootstrap"]) or (line["bootstrap"] and line.words[1:]):
        raise line.misuse("Name a target, and then a function, a command with --raw, or nothing with --bootstrap")
    if not (hosts := roster.match(*line.target(line.words[0]))):
        raise CommandError(f"No host of the roster {roster.path} matches {line.words[0]}", hint="-H lists them")
    if not shutil.which("ssh"):
        raise CommandError("The program ssh is not installed", hint="Install OpenSSH's client")
    jid = line["jid"] or new_jid()
    updates = _on_each(hosts, _work(line, opts, roster, jid), jid, _at_once(opts))
    return _SOME_FAILED if show_job(updates, opts, static=bool(line["static"]), verbose=bool(line["verbose"])) else 0


def _settings(line: flags.CommandLine) -> Config:
    opts = line.load_config("master")
    if opts.root_dir == "/" and (root := personal_root()):
        return line.load_config("master", root_dir=root)
    return opts


def _at_once(opts: Config) -> int:
    if (most := opts.ssh_max_procs or _AT_ONCE) < 0:
        raise UsageError(f"--max-procs must be above 0, not {most}")
    return int(most)


def _for_every_host(line: flags.CommandLine) -> dict[str, Any]:
    given = {"python": line["python3_bin"]}
    if line["askpass"]:
        import getpass

        given["passwd"] = getpass.getpass("Password: ")
    return {key: value for key, value in given.items() if value}


def _ssh_options(line: flags.CommandLine, opts: Config) -> list[str]:
    options = list(line["ssh_options"] or opts.ssh_options or ())
    if line["no_host_keys"]:
        options += ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=ERROR"]
    options.append(f"StrictHostKeyChecking={'accept-new' if line['ignore_host_keys'] else 'yes'}")
    if opts.ssh_keepalive:
        options.append(f"ServerAliveInterval={round(opts.ssh_keepalive_interval)}")
        options.append(f"ServerAliveCountMax={opts.ssh_keepalive_count_max}")
    return options


def _work(line: flags.CommandLine, opts: Config, roster: Roster, jid: str) -> Work:
    cache = opts.paths.ensure(os.path.join(opts.paths.cache, "ssh"))
    config_file = opts.ssh_config_file and os.path.expanduser(opts.ssh_config_file)
    connector = Connector(_ssh_options(line, opts), config_file, cache)
    work: Work
    if line["raw_shell"]:
        work = functools.partial(_raw, connector, " ".join(line.words[1:]))
    else:
        from natron.ssh.controller import Controller
        from natron.ssh.mine import Mine

        controller = Controller(opts, connector, cache, wipe=bool(line["wipe"]), temporary=bool(line["rand_thin_dir"]))
        if line["bootstrap"]:
            from natron.ssh.bootstrap import bootstrap

            fleet = local_fleet(opts.paths.socket)
            work = functools.partial(bootstrap, controller, fleet, line["master"], line["install_root"] or "/")
        else:
            args, kwargs = line.arguments(line.words[2:])
            job = Job(line.words[1], args, kwargs, jid)
            work = functools.partial(
                controller.run, job=job, mine=Mine(roster, controller.mine_entries, _at_once(opts))
            )
    return functools.partial(_deploy_key, connector, work) if line["key_deploy"] else work


def _raw(connector: Connector, command: str, host: Host) -> Outcome:
    result = connector.run(host, command)
    return Outcome(result, result["retcode"])


def _deploy_key(connector: Connector, then: Work, host: Host) -> Outcome:
    if not host.priv or not os.path.isfile(public := os.path.expanduser(f"{host.priv}.pub")):
        raise CommandError("There is no public key to deploy", hint="Name a key with --priv; its .pub file is sent")
    with open(public, encoding="utf-8") as file:
        key, keys = shlex.quote(file.readline().strip()), ".ssh/authorized_keys"
    script = f"umask 077; cd && mkdir -p .ssh && {{ grep -qsF -- {key} {keys} || printf '\\n%s\\n' {key} >>{keys}; }}"
    deployed = _raw(connector, shlex.join(["sh", "-c", script]), host)
    return deployed if deployed.retcode else then(host)


def _on_each(hosts: list[Host], work: Work, jid: str, at_once: int) -> Iterator[Update]:
    """Each host's return as soon as it has one. The threads are daemons, so that Ctrl-C waits for none."""
    waiting = iter(hosts)
    ended: queue.SimpleQueue[Return] = queue.SimpleQueue()

    def take_hosts() -> None:
        for host in waiting:
            try:
                outcome = work(host)
            except Exception as error:
                outcome = Outcome(str(error) if isinstance(error, NatronError | OSError) else repr(error), 1)
            state = "failed" if outcome.retcode else "done"
            ended.put(Return(jid, host.id, state, outcome.retcode, outcome.out, outcome.value))

    for _ in range(min(at_once, len(hosts))):
        threading.Thread(target=take_hosts, daemon=True).start()
    yield Started(jid, [host.id for host in hosts])
    try:
        for _ in hosts:
            yield ended.get()
    except KeyboardInterrupt:
        print(
            "\nInterrupted. A run that has begun on a host goes on until it needs the controller.",
            file=sys.stderr,
        )
        raise SystemExit(130) from None
