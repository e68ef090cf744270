"""Ways of calling that Salt allows and a built-in signature leaves out. Consulted only when a call does not fit.

A signature takes by position only what Salt takes in the same place, so no call means something else here.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from natron.errors import ArgumentError

T = TypeVar("T")

_GIT = "git_opts user password"
_COMMAND = "group shell python_shell env"
FURTHER_POSITIONS = {
    "cmd.retcode cmd.run cmd.run_all cmd.run_bg cmd.run_stderr cmd.run_stdout": _COMMAND,
    "cmd.run_chroot": "cwd stdin runas group shell python_shell binds env",
    "cmd.script cmd.script_retcode": f"stdin runas {_COMMAND} template",
    "docker.build": "api_response fileobj dockerfile buildargs",
    "docker.pull": "api_response client_timeout",
    "docker.retcode docker.run docker.run_all": "exec_driver stdin python_shell",
    "git.add git.archive git.branch git.checkout git.init git.merge_base git.rebase git.rev_parse git.rm": _GIT,
    "git.stash git.symbolic_ref git.tag": _GIT,
    "git.clone git.ls_remote": f"{_GIT} identity https_user https_pass",
    "git.commit": f"{_GIT} filename",
    "git.diff": f"{_GIT} no_index cached paths",
    "git.fetch git.merge git.pull git.push git.reset git.submodule": f"{_GIT} identity",
    "git.remote_get git.remotes": "user password redact_auth",
    "git.remote_refs": "user password identity https_user https_pass",
    "git.remote_set": "user password https_user https_pass push_url",
    "pip.freeze": "use_vt env_vars",
    "pkg.install": "fromrepo skip_verify debconf pkgs sources",
    "salt.execute": "jid kwarg",
    "ssh.check_key ssh.set_auth_key": "cache_keys fingerprint_hash_type",
}
"""The keywords that positional arguments stand for, past those of the signature."""

_SPELLINGS = {"dnsutil.check_ip": {"ip_addr": "addr"}, "state.sls_id": {"id_": "id"}}

_WITHOUT_EFFECT = {
    "docker.retcode docker.run docker.run_all": ("exec_driver", "output_loglevel", "use_vt"),
    "net.* napalm.*": ("inherit_napalm_device",),
    "pip.freeze": ("use_vt",),
    "ssh.check_key ssh.set_auth_key": ("cache_keys",),
    "x509.create_private_key x509.create_crl": ("text", "verbose"),
}

_REFUSED = {
    "service.show": {"root": "only a running systemd can describe a unit"},
    "user.add user.delete group.add group.delete": {"local": "it does not use libuser's tools"},
    "docker.build": {"fileobj": "it builds from a folder"},
    "docker.build docker.pull": {"api_response": "it does not keep the engine's messages"},
    "docker.retcode docker.run docker.run_all": {
        "stdin": "it gives the command no input",
        "keep_env": "the command has the container's environment",
    },
    "salt.execute": {"jid": "the master chooses a job's id"},
    "saltutil.cmd": {"ssh": "it reaches only minions. Use natron ssh"},
}
"""Why a keyword cannot be honoured. Left empty, as wrappers leave it, it asks for nothing and is let through."""


def _rows(table: Mapping[str, T], name: str) -> list[T]:
    return [row for patterns, row in table.items() if any(fnmatchcase(name, each) for each in patterns.split())]


def as_declared(
    name: str, positions: int | None, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[Sequence[Any], dict[str, Any]]:
    """The same call for a signature with that many `positions`, where None is any number."""
    keywords = {_SPELLINGS.get(name, {}).get(key, key): value for key, value in kwargs.items()}
    further = " ".join(_rows(FURTHER_POSITIONS, name)).split()
    if positions is not None and len(args) <= positions + len(further):
        for key, value in zip(further, args[positions:], strict=False):
            if key in keywords:
                raise ArgumentError(f"{name} was given '{key}' twice")
            keywords[key] = value
        args = args[:positions]
    for keys in _rows(_WITHOUT_EFFECT, name):
        keywords = {key: value for key, value in keywords.items() if key not in keys}
    for reasons in _rows(_REFUSED, name):
        for key, reason in reasons.items():
            value = keywords.pop(key, None)
            if value and value != "None" and (key, value) != ("root", "/"):
                raise ArgumentError(f"{name} does not take '{key}': {reason}")
    return args, keywords
