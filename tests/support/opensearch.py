"""A real, throwaway OpenSearch server on loopback. Tests that use it carry the `system` mark."""

import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import httpx

_INSTALLER = Path(__file__).parents[2] / ".ci/tools/opensearch"
_START_SECONDS = 240


class OpenSearch:
    def __init__(self, folder):
        self.folder = Path(folder)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None

    def launch(self):
        """Start it, without waiting. It refuses to run as root, so it gets a copy that another user can read."""
        installed = subprocess.run([_INSTALLER], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
        for part in ("lib", "libexec"):
            shutil.copytree(f"{installed}/{part}", self.folder / part, symlinks=True, copy_function=_link_or_copy)
        home, config = self.folder / "libexec/opensearch", self.folder / "config"
        (home / "plugins").mkdir(exist_ok=True)
        for module in (home / "modules").iterdir():  # Each adds to the start-up, and indexing needs none.
            if module.name != "transport-netty4":
                shutil.rmtree(module)
        config.mkdir()
        shutil.copy(home / "config/log4j2.properties", config)
        options = (home / "config/jvm.options").read_text().splitlines()
        quick = ["-Xms256m", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:-AlwaysPreTouch"]
        (config / "jvm.options").write_text("\n".join([*(each for each in options if "logs/" not in each), *quick]))
        (config / "opensearch.yml").write_text(
            f"discovery.type: single-node\nnetwork.host: 127.0.0.1\nhttp.port: {self.port}\ntransport.port: 0\n"
            f"path.data: {self.folder}/data\npath.logs: {self.folder}/logs\nhttp.max_content_length: 256kb\n"
            "cluster.routing.allocation.disk.threshold_enabled: false\n"
        )
        account = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, config):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        env = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(self.folder / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(self.folder),
        }
        with open(self.folder / "output", "w") as output:
            self.process = subprocess.Popen(
                [home / "bin/opensearch"], env=env, cwd=self.folder, stdout=output, stderr=output, **account
            )

    def wait_until_up(self):
        deadline = time.monotonic() + _START_SECONDS
        while True:
            assert self.process.poll() is None and time.monotonic() < deadline, (self.folder / "output").read_text()
            with contextlib.suppress(httpx.TransportError):
                if self.ask("GET", "_cluster/health?wait_for_status=yellow").is_success:
                    return
            time.sleep(0.2)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def ask(self, method, path, body=None):
        return httpx.request(method, f"{self.url}/{path}", json=body, timeout=60, trust_env=False)

    def documents(self, index):
        self.ask("POST", f"{index}/_refresh")
        found = self.ask("GET", f"{index}/_search?size=1000&sort=@timestamp").json()
        return [hit["_source"] for hit in found.get("hits", {}).get("hits", ())]


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@contextlib.contextmanager
def unstarted_opensearch():
    with tempfile.TemporaryDirectory(prefix="natron-opensearch-") as folder:  # Pytest's are closed to other users.
        server = OpenSearch(folder)
        try:
            yield server
        finally:
            server.stop()
