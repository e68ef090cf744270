"""An image registry on loopback that wants a password, and serves one folder from `podman push dir:` under any name."""

import base64
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT, USER, PASSWORD = 5000, "puller", "registry-password"


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        folder, name = Path(sys.argv[1]), self.path.rpartition(":")[2]
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
            self._answer(401, b"{}", {"WWW-Authenticate": 'Basic realm="test"'})
        elif "/manifests/" in self.path:
            manifest = (folder / "manifest.json").read_bytes()
            kind = json.loads(manifest).get("mediaType", "application/vnd.oci.image.manifest.v1+json")
            self._answer(200, manifest, {"Content-Type": kind})
        else:
            self._answer(200, (folder / name).read_bytes() if "/blobs/" in self.path else b"{}", {})

    def _answer(self, status, body, headers):
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", PORT), Registry).serve_forever()
