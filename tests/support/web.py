"""A real HTTPS server on loopback, with its own self-signed certificate."""

import contextlib
import datetime
import http.server
import ipaddress
import ssl
import threading
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


class Web(NamedTuple):
    url: str
    ca_bundle: str
    routes: dict
    """By path, or by a prefix that ends in `/`: bytes, or a function from a `Request` to (status, headers, bytes)."""
    requests: list


@contextlib.contextmanager
def running_web(folder):
    routes, requests = {}, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            request = Request(
                self.command, self.path, {key.lower(): value for key, value in self.headers.items()}, body
            )
            requests.append(request)
            path = self.path.partition("?")[0]
            below = (route for key, route in routes.items() if key.endswith("/") and path.startswith(key))
            route = routes.get(path) or next(below, lambda request: (404, {}, b"gone"))
            status, headers, content = route(request) if callable(route) else (200, {}, route)
            self.send_response(status)
            for key, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(key, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = answer

        def log_message(self, *args):
            pass

    certificate, key = self_signed(folder)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Web(f"https://127.0.0.1:{server.server_port}", str(certificate), routes, requests)
        finally:
            server.shutdown()


def self_signed(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "loopback")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .add_extension(x509.BasicConstraints(True, None), True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "web.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "web.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / "web.crt", folder / "web.key"
