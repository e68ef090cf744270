"""`natron minion`: run the minion, which carries out its master's jobs and its own schedule."""

from __future__ import annotations

from natron.cli import daemon, flags


def main(argv: list[str]) -> int:
    line = flags.parse("minion", argv)
    opts = line.load_config("minion")
    with daemon.running(line, opts) as ready:
        from natron.minion.daemon import run_minion

        run_minion(opts, ready, daemon.leave_terminal if line["daemon"] else lambda: None)
    return 0
