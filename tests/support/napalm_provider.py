"""A NAPALM `provider`: the IOS driver's getters and templates, on a pretend router with no SSH in between."""

import difflib

from napalm.ios import IOSDriver

from tests.support.routers import Router, entries_of

ROUTERS = {}
"""By host name. One that is not there is made at its first login."""


def get_network_driver(name):
    return DirectDriver


class DirectDriver(IOSDriver):
    def open(self):
        self.router = ROUTERS.setdefault(self.hostname, Router(self.hostname))
        self.candidate = None

    def close(self):
        self.candidate = None

    def is_alive(self):
        return {"is_alive": True}

    def _check_archive_feature(self):
        return False

    def _send_command(self, command):
        return self.router.answer(command)

    def get_config(self, retrieve="all"):
        return {"running": self.router.running, "startup": self.router.running, "candidate": ""}

    def load_merge_candidate(self, config):
        self.candidate = Router(self.hostname)
        self.candidate.config = list(self.router.config)
        for entry in entries_of(config):
            assert not self.candidate.configure(*entry), entry

    def load_replace_candidate(self, config):
        self.candidate = Router(self.hostname)
        self.candidate.config = list(entries_of(config))

    def compare_config(self):
        old, new = (each.running.splitlines() for each in (self.router, self.candidate or self.router))
        return "\n".join(line[0] + line[2:] for line in difflib.ndiff(old, new) if line[0] in "+-")

    def commit_config(self):
        self.router.config, self.candidate = self.candidate.config, None
        self.router.commands.append("commit")
        if self.router.tricks.pop("commit", None):
            raise EOFError

    def discard_config(self):
        self.candidate = None

    def get_bgp_config(self, group="", neighbor=""):
        return {"group": group, "neighbor": neighbor}

    def get_bgp_neighbors_detail(self, neighbor_address=""):
        return {"global": {64500: [{"remote_address": neighbor_address}]}}

    def get_route_to(self, destination="", protocol=""):
        return {destination: [{"protocol": protocol}]}

    def get_environment(self):
        return {"fans": {"rear": {"status": True}}}

    def get_optics(self):
        return {"Ethernet0": {"physical_channels": {"channel": []}}}

    def traceroute(self, destination, ttl=255):
        return {"success": {ttl: {"probes": {1: {"ip_address": destination}}}}}

    def get_mac_address_table(self):
        return [{"mac": f"02:00:00:00:00:0{vlan}", "interface": "Ethernet0", "vlan": vlan} for vlan in (7, 8)]

    def get_lldp_neighbors_detail(self):
        return {"Ethernet0": [{"remote_chassis_id": "0200.0000.0007", "remote_system_name": "spine"}], "Ethernet1": []}
