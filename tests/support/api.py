"""A real `natron api` in front of a running master."""

import subprocess

import httpx

from natron.cli.demo.playground import free_port
from tests.support.master import NATRON, PATIENCE, until

SECRET = "open sesame"
CLIENTS = ["local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async"]
EVERYTHING = [".*", "@runner", "@wheel"]


def api_settings(users, **section):
    """A master's settings for an API on loopback, where `users` maps names to access lists and all share `SECRET`."""
    return {
        "rest_cherrypy": {"host": "127.0.0.1", "port": free_port(), "disable_ssl": True} | section,
        "netapi_enable_clients": CLIENTS,
        "sharedsecret": SECRET,
        "external_auth": {"sharedsecret": users},
    }


class RunningApi:
    """Use it in a `with` block. `settings` are those that the master was given."""

    def __init__(self, master, settings):
        self.master = master
        section = settings["rest_cherrypy"]
        scheme = "http" if section["disable_ssl"] else "https"
        self.port = section["port"]
        self.url = f"{scheme}://127.0.0.1:{self.port}" + section.get("root_prefix", "").rstrip("/")
        self.verify = False
        self._clients = []

    def __enter__(self):
        self.process = subprocess.Popen([NATRON, "api", "-c", self.master.root / "conf"])

        def serving():
            assert self.process.poll() is None, "the API exited"
            try:
                return self.client().get("/health")
            except httpx.TransportError:
                return None

        until(serving)
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        self.process.terminate()
        self.process.wait(PATIENCE)

    def client(self, token=None):
        headers = {"X-Auth-Token": token} if token else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False, verify=self.verify)
        self._clients.append(client)
        return client

    def token(self, user, **more):
        login = {"eauth": "sharedsecret", "username": user, "password": SECRET, **more}
        return self.client().post("/login", json=login).raise_for_status().json()["return"][0]["token"]

    def as_user(self, user):
        return self.client(self.token(user))
