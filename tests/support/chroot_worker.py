"""Runs inside a `DebianRoot`, answering pickled requests on its standard streams."""

import os
import pickle
import sys
import traceback
from functools import cache
from pathlib import Path

from natron.errors import NatronError
from natron.host.shell import Shell


def sh(script, stdin):
    done = Shell().run(["sh", "-ec", script], stdin=stdin)
    return done.retcode, done.stdout, done.stderr


def read(path):
    return Path(path).read_bytes()


def write(path, content, mode):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)
    if mode is not None:
        os.chmod(path, mode)


def changed_files(watched):
    """A fingerprint of each watched file that differs from the cached layers."""
    tops = [Path("/.changes", name) for name in watched]
    found = {}
    for path in (path for top in tops if top.exists() for path in (top, *top.rglob("*"))):
        status = path.lstat()
        content = None if path.is_dir() else (status.st_size, status.st_mtime_ns)
        found[str(path).removeprefix("/.changes")] = (status.st_mode, status.st_uid, status.st_gid, content)
    return found


@cache
def _sandbox():
    from natron.testing import Sandbox

    return Sandbox(Path("/sandbox"))


def sandbox(method, args, kwargs):
    return getattr(_sandbox(), method)(*args, **kwargs)


def reversals(function, name, arguments):
    """What would take back each change that a state plans now."""
    context = _sandbox().context()
    return [change.reversal() for change in context.catalog.get("states", function)(context, name, **arguments).changes]


def serve():
    os.umask(0o022)
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    handlers = {handler.__name__: handler for handler in (sh, read, write, changed_files, sandbox, reversals)}
    while requests.peek(1):
        name, *arguments = pickle.load(requests)
        try:
            answer = pickle.dumps((handlers[name](*arguments), None))
        except (NatronError, OSError) as error:
            answer = pickle.dumps((None, error))
        except Exception:
            answer = pickle.dumps((None, RuntimeError(traceback.format_exc())))
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    sys.path.pop(0)
    serve()
