"""The first process of a throwaway root. It reads a request on its input, and writes a line of JSON for each case."""

from __future__ import annotations

import json
import os
import pickle
import shutil
import socket
import sys
import threading
import traceback
from typing import NoReturn

from natron.errors import NatronError
from natron.logs import setup_logging
from natron.review.treetests.namespaces import OWN
from natron.review.treetests.stages import Request, Stages

PROXY = f"{OWN}/proxy"
STARTED, FINISHED = "started", "finished"


def main() -> NoReturn:
    """Reap the daemons that lose their parents. When this process ends, the kernel ends all the others."""
    if os.getpid() != 1:
        sys.exit("The worker is not in a PID namespace of its own")
    request, folder = pickle.load(sys.stdin.buffer)
    if os.path.isdir(folder):
        os.chdir(folder)
    listener = socket.create_server(("127.0.0.1", 0)) if os.path.exists(PROXY) else None
    if (child := os.fork()) == 0:
        if listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            variables = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}
            os.environ.update(variables | {key.upper(): value for key, value in variables.items()})
        _work(request)
    if listener:
        from natron.review.treetests.proxy import forward

        threading.Thread(target=forward, args=[listener, PROXY], daemon=True).start()
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    while os.wait()[0] != child:
        pass
    os._exit(0)


def _end_with_the_command() -> None:
    os.read(0, 1)
    os._exit(1)


def _work(request: Request) -> NoReturn:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.flags.no_site:  # An interpreter that was brought along does not start without its loader.
        sys.executable = shutil.which("python3") or sys.executable
    try:
        print(json.dumps(STARTED), file=answers)
        setup_logging(request.opts, log_file=os.devnull, lazy=True)
        for case in Stages(request).run():
            print(json.dumps(case), file=answers)
        print(json.dumps(FINISHED), file=answers)
    except (NatronError, OSError) as error:
        print(error, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    sys.stderr.flush()
    os._exit(0)
