"""The entry point. `natron X` runs `main(argv)` of the file `cli/X.py`, whose docstring's first line is its summary."""

from __future__ import annotations

import atexit
import gc
import os
import sys

from natron.errors import NatronError, UsageError, did_you_mean

LAUNCHERS = {"salt": "exec"} | {
    f"salt-{command}": command for command in ("call", "master", "minion", "key", "run", "cp", "proxy", "api", "ssh")
}
_FOLDER = os.path.dirname(__file__)
_INTERRUPTED, _BROKEN_PIPE, _INTERNAL_ERROR = 130, 141, 70


def main(argv: list[str] | None = None) -> int:
    """Run a command line and give its exit status. No fault gets past here as a traceback."""
    if argv is None:
        launcher = LAUNCHERS.get(os.path.basename(sys.argv[0]))
        argv = [launcher, *sys.argv[1:]] if launcher else sys.argv[1:]
        # Imports make many objects and no garbage, so collecting at the usual rate only slows the start.
        # So does compiling states, and `call` does not live long enough for its garbage to matter.
        gc.set_threshold(200_000 if argv[:1] == ["call"] else 20_000)
        atexit.register(gc.freeze)  # Nor need the interpreter search for garbage as it ends.
    try:
        try:
            return _dispatch(argv)
        finally:
            sys.stdout.flush()
    except NatronError as error:
        return _fail(str(error), error.exit_code)
    except (KeyboardInterrupt, EOFError):
        return _fail("\nInterrupted", _INTERRUPTED)
    except BrokenPipeError:
        _discard_output()
        return _BROKEN_PIPE
    except OSError as error:
        _discard_output()
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except Exception as error:
        if os.environ.get("NATRON_TRACEBACK"):
            raise
        message = f"Internal error: {type(error).__name__}: {error}"
        return _fail(f"{message}\nHint: This is a bug in Natron. NATRON_TRACEBACK=1 shows where", _INTERNAL_ERROR)


def _fail(message: str, status: int) -> int:
    from natron.output.text import printable

    print(printable(message), file=sys.stderr)
    return status


def _discard_output() -> None:
    """If standard output is what failed, keep Python from trying it again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(argv: list[str]) -> int:
    name, *rest = argv or ["--help"]
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in ("-h", "--help", "help"):
        print(_overview())
        return 0 if argv else UsageError.exit_code
    if name in ("--version", "-V", "--versions-report"):
        from natron.cli import about

        print(about.version() if name == "--version" else about.versions_report())
        return 0
    if not name.isidentifier() or _summary(name) is None:
        hint = did_you_mean(name, commands()) or "Put the command first, as in 'natron call'. See natron --help"
        raise UsageError(f"natron has no command '{name}'", hint=hint)
    return __import__(f"natron.cli.{name}", fromlist=["main"]).main(rest)


def commands() -> dict[str, str]:
    """Each command's summary. The files are read, not imported, since some need extras that may be missing."""
    names = sorted(name.removesuffix(".py") for name in os.listdir(_FOLDER))
    return {name: summary for name in names if (summary := _summary(name)) is not None}


def _summary(name: str) -> str | None:
    for path in (f"{_FOLDER}/{name}.py", f"{_FOLDER}/{name}/__init__.py"):
        if name != "main" and os.path.isfile(path):
            with open(path, encoding="utf-8") as file:
                source = file.read()
            if "\ndef main(" in source:
                return source.partition("\n")[0].strip('"').removeprefix(f"`natron {name}`: ")
    return None


def _overview() -> str:
    salt_names = {command: f" ({launcher})" for launcher, command in LAUNCHERS.items()}
    rows = [
        f"  {name + salt_names.get(name, ''):<22}{summary[:1].upper()}{summary[1:]}"
        for name, summary in commands().items()
    ]
    return "\n".join(
        [
            "Usage: natron COMMAND [options] [arguments]",
            "",
            "Remote execution and configuration management that runs your Salt trees.",
            "",
            "Commands, with Salt's names for them:",
            *rows,
            "",
            "Examples:",
            "  natron call --local --file-root ./states state.apply test=True",
            "  natron exec 'web*' cmd.run uptime",
            "",
            "'natron COMMAND --help' lists a command's options; 'natron --version' gives the release.",
        ]
    )
