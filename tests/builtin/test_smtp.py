"""Against a small SMTP server on loopback."""

import contextlib
import email.policy
import socketserver
import ssl
import threading

import pytest

from natron.errors import CommandError
from tests.support.web import self_signed


class Session(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            self.server.heard.append(line)
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(text, policy=email.policy.default))
            answers = {b"EHLO": b"250-here\r\n250 AUTH PLAIN", b"AUTH": b"235 in", b"QUIT": b"221 bye"}
            self.wfile.write((b"550 no" if b"nobody@" in line else answers.get(line[:4].upper(), b"250 ok")) + b"\r\n")


@contextlib.contextmanager
def serving(tls=None):
    with socketserver.TCPServer(("127.0.0.1", 0), Session) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        server.heard, server.mails, server.name = [], [], f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def test_a_mail_goes_only_in_a_real_run_and_only_to_a_trusted_server(sandbox, tmp_path):
    tls, (certificate, key) = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self_signed(tmp_path)
    tls.load_cert_chain(certificate, key)
    given = {"recipient": "a@example.org, b@example.org", "subject": "Hé", "profile": "mail"}
    given["attachments"] = [str(sandbox.write("work/log.txt", "A line"))]
    with serving(tls) as server:
        login = {"smtp.sender": "me@example.org", "smtp.username": "me", "smtp.password": "open word"}
        sandbox.set_pillar({"mail": {"smtp.server": server.name, **login}})
        assert "CERTIFICATE_VERIFY_FAILED" in sandbox.state("smtp.send_msg", "Done", **given)["comment"]
        sandbox.configure(ca_bundle=str(certificate))
        assert all(sandbox.state("smtp.send_msg", "Done", test=test, **given)["result"] for test in (True, False))
    [mail] = server.mails
    assert (mail["Subject"], mail["To"]) == ("Hé", given["recipient"])
    assert [each.get_content().strip() for each in mail.iter_parts()] == ["Done", "A line"]


def test_a_password_is_never_sent_in_the_clear_and_a_refusal_is_a_failure(sandbox):
    with serving() as server:
        given = {"sender": "me@example.org", "server": server.name, "use_ssl": False}
        with pytest.raises(CommandError, match="STARTTLS"):
            sandbox.call("smtp.send_msg", "a@example.org", "Done", username="me", password="open word", **given)
        with pytest.raises(CommandError, match="refused the mail for nobody@"):
            sandbox.call("smtp.send_msg", "a@example.org,nobody@example.org", "Done", **given)
    assert len(server.mails) == 1 and not any(line.startswith(b"AUTH") for line in server.heard)
