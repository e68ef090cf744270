"""`natron master`: run the master, which holds the keys, serves files and pillar, and sends jobs."""

from __future__ import annotations

from natron.cli import daemon, flags


def main(argv: list[str]) -> int:
    line = flags.parse("master", argv)
    opts = line.load_config("master")
    with daemon.running(line, opts) as ready:
        import uvloop

        from natron.master.daemon import serve

        uvloop.run(serve(opts, ready))
    return 0
