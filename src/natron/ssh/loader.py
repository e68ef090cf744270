"""Sent as text to a host's bare Python: fetches the engine unless it is cached there, and starts it."""

from __future__ import annotations

import hashlib
import json
import os
import pwd
import shutil
import sys
import tempfile
from typing import IO, Any

_ENGINES_KEPT = 3


def _say(outgoing: IO[bytes], *message: str) -> None:
    outgoing.write(json.dumps(message).encode() + b"\n")
    outgoing.flush()


def _private_folder(path: str) -> str:
    """Code is run from here, so nobody else may be able to have put it there."""
    os.makedirs(path, mode=0o700, exist_ok=True)
    status = os.lstat(path)
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(f"{path} must be a folder of this user's that nobody else can write to")
    return path


def _unpack(archive: bytes, engine: str) -> None:
    import io
    import zipfile

    if hashlib.sha256(archive).hexdigest() != os.path.basename(engine):
        raise OSError("The upload arrived damaged")
    engines = os.path.dirname(engine)
    older = sorted((each for each in os.scandir(engines) if each.name[0] != "."), key=lambda each: each.stat().st_mtime)
    for entry in older[: 1 - _ENGINES_KEPT]:
        shutil.rmtree(entry.path, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=engines, prefix=".") as scratch:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(f"{scratch}/engine")
        try:
            os.rename(f"{scratch}/engine", engine)
        except OSError:
            if not os.path.isdir(engine):  # Another run may have been quicker.
                raise


def main(plan: dict[str, Any]) -> None:
    # Whatever the job and its children print must stay out of the channel.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    disposable = None
    try:
        usual = "/var/cache" if os.geteuid() == 0 else os.path.join(pwd.getpwuid(os.geteuid()).pw_dir, ".cache")
        root = tempfile.mkdtemp(prefix="natron-") if plan["temporary"] else os.path.expanduser(plan["thin_dir"] or "")
        engines = _private_folder(os.path.join(_private_folder(root or f"{usual}/natron-ssh"), "engines"))
        disposable = root if plan["temporary"] else engines if plan["wipe"] else None
        engine = os.path.join(engines, plan["engine"])
        if not os.path.isdir(engine):
            _say(outgoing, "upload")
            _unpack(incoming.read(plan["size"]), engine)
        # Libraries with C extensions go last, since the host's own are sure to fit it.
        sys.path[:] = [engine, *sys.path, os.path.join(engine, "native")]
        from natron.ssh.agent import serve

        serve(incoming, outgoing, os.path.abspath(root) if root else None, engines)
    except Exception as error:
        _say(outgoing, "fault", f"Natron cannot run on this host: {error}")
    finally:
        if disposable:
            shutil.rmtree(disposable, ignore_errors=True)
