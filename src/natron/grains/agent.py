"""Grains that describe the agent itself rather than the machine."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
import sys
import time

import natron
from natron.config import Config
from natron.grains.probe import Facts


def versions(opts: Config) -> Facts:
    return {
        "id": opts.id,
        "master": opts.get("master", ""),
        "saltversion": natron.SALT_VERSION,
        "saltversioninfo": list(natron.SALT_VERSION_INFO),
        "natronversion": natron.__version__,
        "saltpath": os.path.dirname(natron.__file__),
        "pythonversion": list(sys.version_info),
        "pythonexecutable": sys.executable,
        "pythonpath": list(sys.path),
        "package": None,
        "ca_truststore": opts.get("ca_truststore", "certifi"),
        **({"append_domain": opts.append_domain} if opts.append_domain else {}),
    }


def process(opts: Config) -> Facts:
    path = os.environ.get("PATH", "").strip()
    facts: Facts = {
        "pid": os.getpid(),
        "path": path,
        "systempath": path.split(os.pathsep),
        "shell": os.environ.get("SHELL", "/bin/sh"),
        "uid": os.geteuid(),
        "gid": os.getegid(),
    }
    with contextlib.suppress(OSError):
        facts["cwd"] = os.getcwd()
    with contextlib.suppress(KeyError):
        facts["username"] = pwd.getpwuid(os.geteuid()).pw_name
    with contextlib.suppress(KeyError):
        facts["groupname"] = grp.getgrgid(os.getegid()).gr_name
    return facts


def server_id(opts: Config) -> Facts:
    import hashlib

    return {"server_id": int.from_bytes(hashlib.sha256(str(opts.id).encode()).digest()) % 2**31}


def locale(opts: Config) -> Facts:
    import locale as locales

    name = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_CTYPE", "LANG", "LANGUAGE"))), "C").split(":")[0]
    language, _, encoding = locales.normalize(name).partition("@")[0].partition(".")
    return {
        "locale_info": {
            "defaultlanguage": None if language == "C" and not encoding else language,
            "defaultencoding": encoding or None,
            "detectedencoding": sys.getfilesystemencoding(),
            "timezone": time.localtime().tm_zone,
        }
    }
