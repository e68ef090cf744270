"""`natron demo`: try Natron on a master and three minions in a temporary folder."""

from __future__ import annotations

import contextlib
import signal

from natron.cli import flags
from natron.cli.demo.playground import MINIONS, Playground
from natron.errors import CommandError, MissingExtraError


def main(argv: list[str]) -> int:
    line = flags.parse(
        "demo",
        argv,
        about="Start a master and three minions on loopback, apply an example tree twice, and clean up. Needs no root.",
        extra=[
            flags.Flag("--keep", "keep", help="Leave them running to play with"),
            flags.Flag("--stop", "folder", "str", help="Stop a demo that was kept, and delete its folder"),
        ],
    )
    if line.words:
        raise line.misuse(f"Unexpected argument '{line.words[0]}'")
    if line["folder"]:
        Playground.reopen(line["folder"]).remove()
        print("The demo is stopped, and its folder deleted.")
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.ExitStack() as cleanup:
        playground = Playground.create()
        cleanup.callback(playground.remove)
        _tour(playground)
        if line["keep"]:
            _invite(playground)
            cleanup.pop_all()
        else:
            print("\nCleaning up. To leave the fleet running and play with it: natron demo --keep")
    return 0


def _tour(playground: Playground) -> None:
    print(f"Starting a master and {len(MINIONS)} minions in {playground.root}", flush=True)
    playground.start()
    playground.show("Each minion has sent its key. Accept them:", "key", "--accept-all", "--yes")
    playground.wait_for_minions()
    playground.show("Run a function on every minion:", "exec", "*", "test.ping")
    playground.show("Apply the state tree:", "exec", "*", "state.apply", "--state-output=terse")
    playground.show("A second run changes nothing:", "exec", "*", "state.apply", "--state-output=terse")
    if playground.last_run_changed_something():
        raise CommandError("The second run should have changed nothing")


def _invite(playground: Playground) -> None:
    natron, root = playground.program, playground.root
    try:
        console = (
            f"The web console is at this address, which logs you in once:\n\n  {playground.open_console()}\n\n"
            f"For another such link: {natron} api -c {root}/master --invite demo"
        )
    except MissingExtraError:
        console = "For the web console too, install Natron with its 'api' extra, natron[api], and run the demo again."
    print(
        f"""
The fleet is still running. Its states are in {root}/states, and its pillar in {root}/pillar. Try:

  export NATRON_CONFIG_DIR={root}/master
  {natron} exec -G role:web cmd.run uptime
  {natron} exec '*' state.apply test=True pillar='{{site: {{workers: 8}}}}'

{console}

To stop it: {natron} demo --stop {root}"""
    )
