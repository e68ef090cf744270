"""Pretend routers behind a real SSH server on loopback. They speak enough of Cisco IOS for netmiko and NAPALM.

Run as a program, it serves that many routers, prints their ports as JSON, and stops when its input closes.
"""

import asyncio
import contextlib
import hashlib
import json
import re
import sys
import threading

import asyncssh

USERNAME, PASSWORD = "operator", "correct-horse"
REJECTION = "% Invalid input detected at '^' marker."
_KEYWORDS = ("hostname", "interface", "ip", "ntp", "logging", "snmp-server", "username", "file")
_ONE_VALUE = re.compile(r"hostname |description |snmp-server (location|contact|community \S+) |username \S+ ")
_CANNED = {
    "show hosts": "Default domain is lab.test",
    "show ip interface brief": "Interface IP-Address OK? Method Status Protocol\n"
    "Ethernet0 198.51.100.1 YES manual up up",
    "show interfaces": "Ethernet0 is up, line protocol is up\n"
    "  Hardware is Lab, address is 0200.0000.00aa (bia 0200.0000.00aa)\n"
    "  Description: to the core\n"
    "  MTU 1500 bytes, BW 100000 Kbit/sec, DLY 100 usec,",
    "show ip interface": "Ethernet0 is up, line protocol is up\n  Internet address is 198.51.100.1/24",
    "show ipv6 interface": "",
    "show arp": "Protocol Address Age Hardware Type Interface\n"
    "Internet  198.51.100.7   4   0200.0000.0007  ARPA   Ethernet0\n"
    "Internet  198.51.100.8   -   0200.0000.0008  ARPA   Ethernet1",
    "show ntp associations": "  address ref clock st when poll reach delay offset disp\n"
    "*~192.0.2.1 .GPS. 1 7 64 377 1.5 0.25 0.5\n ~192.0.2.2 .INIT. 16 - 64 0 0.0 0.0 16000.",
    "show snmp chassis": "LAB42",
    "dir": "Directory of flash:/\n\n9000000 bytes total (8000000 bytes free)",
    "dir flash:": "Directory of flash:/\n\n9000000 bytes total (8000000 bytes free)",
    "write mem": "[OK]",
    "": "",
}


def entries_of(text):
    """Each line as (section, line). A line at the margin has no section."""
    section = None
    for line in text.splitlines():
        if line.strip() not in ("", "end") and not line.lstrip().startswith("!"):
            yield (section if line[0] == " " else None), line.strip()
            section = section if line[0] == " " else line.strip()


class Router:
    """`tricks` maps a pattern to what a matching command sets off, once: `hang`, `drop` or `garbage`."""

    def __init__(self, name):
        self.name = name
        self.port = None
        self.password = PASSWORD
        self.reachable = True
        self.tricks = {}
        self.logins = []
        """Whether each password was right."""
        self.commands = []
        self.connections = set()
        self.config = list(
            entries_of(f"hostname {name}\nip scp server enable\ninterface Ethernet0\n description to the core")
        )
        self.flash = {"null:": ""}
        self.archives = True
        """Whether it can time a revert."""
        self.reverts_to = None
        """The configuration that a running timer would bring back."""

    def netmiko(self, **settings):
        login = {"host": "127.0.0.1", "port": self.port, "username": USERNAME, "password": PASSWORD}
        return {"proxytype": "netmiko", "device_type": "cisco_ios", **login, **settings}

    def napalm(self, **settings):
        login = {"host": "127.0.0.1", "username": USERNAME, "passwd": PASSWORD, "optional_args": {"port": self.port}}
        return {"proxytype": "napalm", "driver": "ios", **login, **settings}

    @property
    def running(self):
        rows = []
        for top in (line for section, line in self.config if section is None):
            rows += [top, *(f" {line}" for section, line in self.config if section == top)]
        return "\n".join([*rows, "end"])

    def configure(self, section, line):
        subject = line.removeprefix("no ")
        if subject.split()[0] not in (("description", "shutdown") if section else _KEYWORDS):
            return REJECTION
        if (section, line) not in self.config:
            setting = _ONE_VALUE.match(line)
            gone = f"{subject} " if subject != line else setting and setting[0]
            self.config = [
                (s, old) for s, old in self.config if not (gone and s == section and f"{old} ".startswith(gone))
            ]
            self.config += [(section, line)] if subject == line else []
        return ""

    def answer(self, typed):
        command, _, sieve = (part.strip() for part in typed.partition("|"))
        rows = self._answer(command).splitlines()
        if sieve:
            verb, pattern = sieve.split(maxsplit=1)
            rows = [row for row in rows if bool(re.search(pattern, row)) != verb.startswith("exc")]
        return "\n".join(rows)

    def _answer(self, command):
        words = command.split()
        stored = next((self.flash[word] for word in words if word in self.flash), None)
        if command in _CANNED or words[0] == "terminal":
            return _CANNED.get(command, "")
        if command == "show archive":
            return (
                "The maximum archive configurations allowed is 14." if self.archives else "Archive feature not enabled"
            )
        if command == "show archive config rollback timer":
            return f"User: {USERNAME}" if self.reverts_to else "%No Rollback Confirmed Change pending"
        if command in ("configure confirm", "configure revert now"):
            self.config, self.reverts_to = self.config if "confirm" in words else self.reverts_to, None
            return ""
        if command == "show version":
            return (
                f"Cisco IOS Software, Lab Software (LAB-M), Version 15.4(1)T, RELEASE SOFTWARE\n"
                f"{self.name} uptime is 1 hour, 5 minutes\n"
                "Cisco LAB9000 (revision 2) with 1024K bytes of memory.\nProcessor board ID LAB42"
            )
        if re.match(r"show (run|startup)", command):
            return self.running
        if words[0] == "echo":
            return f"{self.name} says {' '.join(words[1:])}"
        if words[0] == "ping":
            return "Sending 5 echos\n!!!!!\nSuccess rate is 100 percent (5/5), round-trip min/avg/max = 1/2/4 ms"
        if words[0] == "copy" and words[2] != "running-config":
            self.flash[words[2]] = self.running if words[1] == "running-config" else stored
            return "copied"
        if stored is None:
            return "%Error opening the file" if words[0] == "dir" else REJECTION
        return self._use_file(command, words, stored)

    def _use_file(self, command, words, text):
        entries = list(entries_of(text))
        if words[0] == "dir":
            return f"Directory of {words[1]}\n\n7  -rw-  {len(text)}  today  {words[1].partition('/')[2]}"
        if words[0] == "verify":
            return f"verify /md5 ({words[2]}) = {hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()}"
        if words[0] == "copy":
            return "\n".join(self.configure(*entry) for entry in entries).strip()
        if command.startswith("configure replace"):
            if "^C" in text:
                return "Error: the banner has no end"
            self.config = list(entries_of(text.replace("\x03", "^C")))
            return "Rollback Done"
        if "differences" in words:
            gained = [f"+{entry[1]}" for entry in entries if entry not in self.config]
            return "\n".join(gained + [f"-{entry[1]}" for entry in self.config if entry not in entries])
        news = [
            line
            for section, line in entries
            if (line[3:] in self.running if line.startswith("no ") else (section, line) not in self.config)
        ]
        return "\n".join(["!List of Commands:", *news, "end", "" if news else "!No changes were found"])


class _Door(asyncssh.SSHServer):
    def __init__(self, router):
        self.router = router

    def connection_made(self, connection):
        self.connection = connection
        self.router.connections.add(connection)
        if not self.router.reachable:
            connection.abort()

    def connection_lost(self, error):
        self.router.connections.discard(self.connection)

    def password_auth_supported(self):
        return True

    def validate_password(self, username, password):
        self.router.logins.append((username, password) == (USERNAME, self.router.password))
        return self.router.logins[-1]


async def _converse(router, process):
    levels = []
    """Empty in exec mode, [None] in configuration mode, and [None, section] within a section."""
    process.stdout.write(f"\r\n{router.name}#".encode())
    async for raw in process.stdin:
        typed = raw.decode().strip("\0\r\n")
        command, reply = typed.strip(), ""
        router.commands += [command] if command else []
        trick = next((router.tricks.pop(each) for each in list(router.tricks) if re.search(each, command)), None)
        if trick == "drop":
            process.get_extra_info("connection").abort()
        if trick == "garbage":
            process.stdout.write(bytes(range(128, 256)) * 40 + b"\x1b[2J\x00\x07")
        if trick:
            await process.wait_closed()
        if not raw or trick or (command == "exit" and not levels):
            return
        if command == "reload":
            process.stdout.write(b"reload\r\nProceed with reload? [confirm]")
            router.commands.append(f"answered {await process.stdin.readline()}")
        elif command.startswith("configure terminal"):
            levels = [None]
            router.reverts_to = list(router.config) if "revert timer" in command else router.reverts_to
        elif levels and command in ("end", "exit"):
            levels = levels[:-1] if command == "exit" else []
        elif levels and command:
            section = None if command.removeprefix("no ").startswith(_KEYWORDS) else levels[-1]
            reply = router.configure(section, command)
            levels = [None, command] if command.startswith("interface") else [None, section][: 1 + bool(section)]
        else:
            reply = router.answer(command)
        prompt = router.name + ("#", "(config)#", "(config-if)#")[len(levels)]
        process.stdout.write("\r\n".join([typed, *reply.splitlines(), prompt]).encode())


async def _copy(router, process):
    """Either direction of SCP, for one file."""
    *_, direction, path = process.command.replace("'", "").split()
    if direction == "-f":
        content = router.flash[path].encode()
        for part in (b"C0644 %d file\n" % len(content), content + b"\0"):
            await process.stdin.readexactly(1)
            process.stdout.write(part)
        await process.stdin.readexactly(1)
        return
    process.stdout.write(b"\0")
    _, size, _ = (await process.stdin.readline()).split(maxsplit=2)
    process.stdout.write(b"\0")
    router.flash[path] = (await process.stdin.readexactly(int(size))).decode()
    process.stdout.write(b"\0")
    await process.stdin.read()


class Lab:
    """Any number of routers on one thread. Use it in a `with` block."""

    def __enter__(self):
        self._key = asyncssh.generate_private_key("ssh-ed25519")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._served = []
        return self

    def __exit__(self, *_):
        async def close():
            for router, server in self._served:
                server.close()
                self.cut_off(router)
            if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
                await asyncio.wait(tasks, timeout=5)

        asyncio.run_coroutine_threadsafe(close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def add(self, name, **ssh):
        router = Router(name)

        async def serve(process):
            with contextlib.suppress(asyncssh.Error, OSError, EOFError):
                await (_copy if process.command else _converse)(router, process)
            process.exit(0)

        async def listen():
            options = {"server_host_keys": [self._key], "encoding": None, "gss_host": None, "kbdint_auth": False}
            options |= ssh
            return await asyncssh.create_server(lambda: _Door(router), "127.0.0.1", 0, process_factory=serve, **options)

        server = asyncio.run_coroutine_threadsafe(listen(), self._loop).result()
        router.port, router.server = server.get_port(), server
        self._served.append((router, server))
        return router

    def cut_off(self, router):
        for connection in list(router.connections):
            self._loop.call_soon_threadsafe(connection.abort)


if __name__ == "__main__":
    with Lab() as lab:
        print(json.dumps([lab.add(f"r{number}").port for number in range(int(sys.argv[1]))]), flush=True)
        sys.stdin.read()
