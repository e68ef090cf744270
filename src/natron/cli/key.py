"""`natron key`: list, accept, reject and delete minions' keys."""

from __future__ import annotations

import functools
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from natron.cli import flags
from natron.cli.operator import open_fleet
from natron.config import Config
from natron.errors import ArgumentError, CommandError, LinkError, UsageError
from natron.output import check_outputter, display
from natron.output.text import printable

Wheel = Callable[..., Any]

_ACTIONS = ("accept", "reject", "delete", "print", "finger", "list")
_STATUSES = {
    "minions": "accepted",
    "minions_pre": "unaccepted",
    "minions_rejected": "rejected",
    "minions_denied": "denied",
}
_OWN_FLAGS = [
    flags.Flag("--join-token", "join_token", help="Print a token that gets new minions accepted with no operator"),
    flags.Flag("--ttl", "ttl", "float", help="Seconds that the token lasts (default: 3600)"),
    flags.Flag("--for", "match", "str", help="A glob of the ids that the token lets in"),
    flags.Flag("--uses", "uses", "int", help="How many minions the token lets in (default: any number)"),
    flags.Flag("--list-join-tokens", "list_join_tokens", help="List the join tokens that still work"),
    flags.Flag("--revoke-join-token", "token_id", "str", help="Withdraw the join token with this id"),
    flags.Flag("--rotate-authority", "rotate_authority", help="Replace the authority; accepted minions stay accepted"),
    flags.Flag("--export-to-salt", "export", help="Bring Salt's own key folders up to date, to go back to its master"),
]
_OWN_ACTIONS = ("join_token", "list_join_tokens", "token_id", "rotate_authority", "export")


def main(argv: list[str]) -> int:
    line = flags.parse("key", argv, extra=_OWN_FLAGS)
    chosen = [(action, "*") for action in _ACTIONS if line[f"{action}_all"]]
    chosen += [(action, line[action]) for action in (*_ACTIONS, *_OWN_ACTIONS) if line[action] is not None]
    if line.words:
        raise line.misuse(f"Unexpected argument '{line.words[0]}': quote a glob, and separate ids with commas")
    if len(chosen) > 1:
        raise line.misuse("Give only one action at a time")
    if not line["join_token"] and any(line[term] is not None for term in ("ttl", "match", "uses")):
        raise line.misuse("--ttl, --for and --uses go with --join-token")
    if line["gen_keys"]:
        return _generate(line["gen_keys"], line["gen_keys_dir"] or ".")
    opts = line.load_config("master", **({"output": "quiet"} if line["quiet"] else {}))
    check_outputter(opts)
    action, match = chosen[0] if chosen else ("list", "*")
    wheel = functools.partial(_call, open_fleet(line, opts).wheel, opts)
    if action in ("accept", "reject", "delete"):
        return _change(line, opts, wheel, action, match)
    if action in _OWN_ACTIONS:
        return _manage_enrolment(line, opts, wheel)
    if action == "list":
        try:
            found = wheel("key.list_all") if match == "*" else wheel("key.list", match)
        except ArgumentError as error:
            raise UsageError(error.message, hint=error.hint) from None
        found.pop("local", None)
    else:
        found = wheel(f"key.{action}", match)
        if match in ("*", "master.pub"):
            found = wheel("key.finger_master" if action == "finger" else "key.master_key_str") | found
    display(found, opts, "key")
    if not found:
        print(printable(f"The key glob '{match}' does not match any keys."), file=sys.stderr)
    return 0 if found else 1


def _call(wheel: Wheel, opts: Config, fun: str, /, *args: Any, **kwargs: Any) -> Any:
    """Keys can be managed while the master is down. One that is starting or stopping is waited for."""
    began = time.monotonic()
    while True:
        try:
            return wheel(fun, *args, **kwargs)
        except LinkError as error:
            if error.code != "not-running" or not os.path.isdir(opts.paths.state):
                raise
        from natron.cli.account import become, find_account
        from natron.master.daemon import PATIENCE, FolderInUse
        from natron.master.offline import call_wheel

        become(find_account(opts.user))
        try:
            return call_wheel(opts, fun, args, kwargs)
        except FolderInUse:
            if time.monotonic() - began > PATIENCE:
                raise


def _manage_enrolment(line: flags.CommandLine, opts: Config, wheel: Wheel) -> int:
    if line["join_token"]:
        made = wheel("key.join_token", **{term: line[term] for term in ("ttl", "match", "uses") if term in line})
        display(made, opts) if opts.output else print(made["token"])
    elif line["list_join_tokens"]:
        display(wheel("key.list_join_tokens"), opts)
    elif line["export"]:
        display(wheel("key.export_to_salt"), opts)
    elif line["token_id"]:
        wheel("key.revoke_join_token", line["token_id"])
    else:
        if not line["yes"]:
            print("The authority is going to be replaced. New minions will need the new master_finger or join token.")
            if not _confirmed(default=False):
                return 1
        display(wheel("key.rotate_authority"), opts, "key")
    return 0


def _change(line: flags.CommandLine, opts: Config, wheel: Wheel, action: str, match: str) -> int:
    def say(text: str) -> None:
        if not line["quiet"] and opts.output in (None, "key"):
            print(printable(text), flush=True)

    others = {"accept": ("rejected", "denied"), "reject": ("accepted", "denied"), "delete": ()}[action]
    options = {f"include_{each}": True for each in others if line[f"include_{each}"] or line["include_all"]}
    statuses = list(_STATUSES.values()) if action == "delete" else ["unaccepted", *(key[8:] for key in options)]
    fingers = {section: keys for section, keys in wheel("key.finger", match).items() if _STATUSES[section] in statuses}
    if not fingers:
        kinds = "" if action == "delete" else f"{' or '.join(statuses)} "
        print(printable(f"The key glob '{match}' does not match any {kinds}keys."), file=sys.stderr)
        return 1 if action == "delete" else 0
    done = f"{action.removesuffix('e')}ed"
    say(f"The following keys are going to be {done}:")
    if not line["quiet"] or not line["yes"]:
        display({section: list(keys) for section, keys in fingers.items()}, opts, "key")
    if not line["yes"] and not _confirmed(default=action != "delete"):
        return 1
    if line["preserve_minions"] and action == "delete":
        options["preserve_minions"] = True
    # Naming the fingerprints means that only the keys that were shown can be affected.
    changed = wheel(f"key.{action}", fingers, **options)
    for minion_id in sorted({minion_id for ids in changed.values() for minion_id in ids}):
        say(f"Key for minion {minion_id} {done}.")
    if not changed:
        raise CommandError(f"Nothing was {done}: the keys changed in the meantime")
    return 0


def _confirmed(default: bool) -> bool:
    try:
        answer = input(f"Proceed? [{'n/Y' if default else 'N/y'}] ").strip().lower()
    except EOFError:
        raise CommandError("\nNo answer was given, so nothing was changed", hint="Pass --yes in scripts") from None
    return answer.startswith("y") if answer else default


def _generate(name: str, folder: str) -> int:
    from natron.wire.certificates import new_key

    paths = [os.path.join(folder, f"{name}.{suffix}") for suffix in ("pem", "pub")]
    for path in filter(os.path.lexists, paths):
        raise CommandError(f"{path} already exists", hint="Delete it, or choose another name")
    os.makedirs(folder, exist_ok=True)
    for path, mode, text in zip(paths, (0o600, 0o644), new_key(), strict=True):
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w") as file:
            file.write(text)
    return 0
