import hashlib
import json
import socket
import ssl
from pathlib import Path

import pytest

from natron.errors import ArgumentError, CommandError, LimitError
from natron.fileserver import http
from natron.fileserver.checksums import find_checksum
from natron.fileserver.fetch import fetch_source
from tests.support.web import running_web

CONTENT = b"release"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_web(tmp_path_factory.mktemp("web")) as web:
        yield web


@pytest.fixture
def web(server, sandbox):
    sandbox.configure(ca_bundle=server.ca_bundle)
    server.requests.clear()
    server.routes.update(
        {"/app.tgz": CONTENT, "/json": lambda request: (200, {"Content-Type": "application/json"}, b'{"a": 1}')}
    )
    return server


def fetch(sandbox, url, **options):
    return Path(fetch_source(sandbox.context(), url, "base", **options)).read_bytes()


@pytest.mark.parametrize(
    "listing",
    [
        "{0}",
        "sha256={0}\n",
        "{1}  other\r\n{0} *./app.tgz\r\n",
        "SHA256 (x) = {1}\nSHA256 (app.tgz) = {0}",
        "app.tgz {0}",
    ],
)
def test_files_of_hashes(listing):
    assert find_checksum(listing.format(SHA256, "0" * 64), ["app.tgz"]) == ("sha256", SHA256)


def test_a_verified_download_is_not_repeated(sandbox, web):
    for source_hash in (SHA256, f"sha256={SHA256.upper()}", f"md5={hashlib.md5(CONTENT).hexdigest()}"):
        assert fetch(sandbox, f"{web.url}/app.tgz", source_hash=source_hash) == CONTENT
    assert len(web.requests) == 1


def test_the_hash_may_come_from_a_url(sandbox, web):
    web.routes["/SUMS"] = f"{'0' * 64}  other\n{SHA256}  app.tgz\n".encode()
    assert fetch(sandbox, f"{web.url}/app.tgz", source_hash=f"{web.url}/SUMS") == CONTENT
    with pytest.raises(CommandError, match="no hash for third"):
        fetch(sandbox, f"{web.url}/app.tgz", source_hash=f"{web.url}/SUMS", source_hash_name="third")


def test_a_download_needs_the_right_hash(sandbox, web):
    url = f"{web.url}/app.tgz"
    with pytest.raises(ArgumentError, match="source_hash"):
        fetch(sandbox, url)
    with pytest.raises(CommandError, match="does not match"):
        fetch(sandbox, url, source_hash="0" * 64)
    assert sandbox.call("cp.is_cached", url) == ""


def test_an_etag_saves_the_transfer(sandbox, web):
    web.routes["/tagged"] = lambda request: (
        (304, {}, b"") if request.headers.get("if-none-match") == '"1"' else (200, {"ETag": '"1"'}, CONTENT)
    )
    assert [fetch(sandbox, f"{web.url}/tagged", use_etag=True) for _ in range(2)] == [CONTENT] * 2
    assert "if-none-match" in web.requests[1].headers


def test_faults_name_their_cause_but_no_password(sandbox, web):
    with pytest.raises(CommandError, match="HTTP 404") as raised:
        fetch(sandbox, f"{web.url.replace('://', '://me:hunter2@')}/none", skip_verify=True)
    assert "hunter2" not in str(raised.value)
    web.routes["/cut"] = lambda request: (200, {"Content-Length": 100}, b"short")
    with pytest.raises(CommandError, match="complete message"):
        fetch(sandbox, f"{web.url}/cut", skip_verify=True)
    sandbox.configure(http_max_body=3)
    with pytest.raises(LimitError):
        fetch(sandbox, f"{web.url}/app.tgz", skip_verify=True)


def test_certificates_are_verified(sandbox, web):
    sandbox.configure(ca_bundle=None)
    outcome = sandbox.run("http.query", f"{web.url}/json")
    assert outcome.retcode == 1
    assert "CERTIFICATE_VERIFY_FAILED" in outcome.value["error"]
    assert sandbox.call("http.query", f"{web.url}/json", verify_ssl=False) == {"body": '{"a": 1}'}


def test_query_sends_what_it_is_given(sandbox, web):
    answer = sandbox.call(
        "http.query", f"{web.url}/json?k=v", "POST", {"q": 1}, {"a": "b c"},
        header_list=["X-One: 1"], username="me", password="pw", decode=True, status=True, headers=True,
    )  # fmt: skip
    assert (answer["dict"], answer["status"], answer["headers"]["Content-Type"]) == ({"a": 1}, 200, "application/json")
    [sent] = web.requests
    assert (sent.method, sent.path, sent.body, sent.headers["x-one"]) == ("POST", "/json?k=v&q=1", b"a=b+c", "1")
    assert sent.headers["authorization"] == "Basic bWU6cHc="
    template = sandbox.write("work/data", "n: {{ n }}")
    sandbox.call(
        "http.query", f"{web.url}/json", "PUT", data_file=str(template), data_render=True, template_dict={"n": 2},
        header_dict={"content-type": "application/json"},
    )  # fmt: skip
    assert json.loads(web.requests[1].body) == {"n": 2}


def test_query_reports_a_bad_status(sandbox, web):
    assert sandbox.call("http.query", f"{web.url}/no") == {
        "status": 404,
        "error": "HTTP 404: Not Found",
        "body": "gone",
    }
    assert sandbox.call("http.query", f"{web.url}/no", raise_error=False) == {"body": "gone"}


def test_cookies_last_between_queries(sandbox, web):
    web.routes["/login"] = lambda request: (200, {"Set-Cookie": "session=1"}, b"")
    assert sandbox.call("http.query", f"{web.url}/login", cookies=True)["cookies"] == {"session": "1"}
    sandbox.call("http.query", f"{web.url}/json", cookies=True)
    assert web.requests[1].headers["cookie"] == "session=1"


@pytest.mark.parametrize(
    ("path", "arguments", "result", "comment"),
    [
        ("/json", {"match": '"a"', "status": 200}, True, 'Match text ""a"" was found. Status 200 was found.'),
        ("/json", {"status": "2..", "status_type": "pcre"}, True, 'Status pattern "2.." was found.'),
        ("/json", {"status": [201, 202], "status_type": "list"}, False, "Statuses [201, 202] were not found."),
        ("/no", {"status": 404}, True, "Status 404 was found."),
    ],
)
def test_the_query_state(sandbox, web, path, arguments, result, comment):
    assert sandbox.state("http.query", web.url + path, test=True, **arguments)["result"] is True
    assert not web.requests
    done = sandbox.state("http.query", web.url + path, **arguments)
    assert (done["result"], done["comment"], done["changes"]) == (result, comment, {})


def test_waiting_ends_with_the_first_success(sandbox, web):
    web.routes["/ready"] = lambda request: (200 if len(web.requests) % 3 == 0 else 503, {}, b"")
    url = f"{web.url}/ready"
    assert sandbox.state("http.wait_for_successful_query", url, status=200, request_interval=0.01)["result"] is True
    assert sandbox.run("http.wait_for_successful_query", url, request_interval=0.01)[:2] == ({"body": ""}, 0)
    assert len(web.requests) == 6


def test_headers_do_not_follow_a_redirect_to_another_origin(sandbox, web, tmp_path):
    with running_web(tmp_path) as other:
        web.routes["/start"] = lambda request: (302, {"Location": "/moved"}, b"")
        web.routes["/moved"] = lambda request: (302, {"Location": f"{other.url}/end"}, b"")
        other.routes["/end"] = b"there"
        headers = {"X-Vault-Token": "t0ken", "X-Anything": "t0ken", "Cookie": "a=t0ken", "Accept": "text/plain"}
        answer = sandbox.call("http.query", f"{web.url}/start", header_dict=headers, verify_ssl=False, username="t0ken")
    assert answer["body"] == "there"
    assert [request.headers["x-vault-token"] for request in web.requests] == ["t0ken", "t0ken"]
    [arrived] = other.requests
    assert "t0ken" not in str(arrived) and "authorization" not in arrived.headers
    assert arrived.headers["accept"] == "text/plain"


@pytest.mark.parametrize("entry", ["127.0.0.1", "127.0.0.0/8", "127.*"])
@pytest.mark.parametrize("source", ["config", "environment"])
def test_no_proxy_takes_addresses_and_networks(sandbox, web, monkeypatch, entry, source):
    exempt = ["::1", "fd00::/8", ".example.org"]
    with socket.socket() as proxy:  # It is bound and never listens, so it refuses.
        proxy.bind(("127.0.0.1", 0))

        def query(no_proxy):
            if source == "config":
                sandbox.configure(proxy_host="127.0.0.1", proxy_port=proxy.getsockname()[1], no_proxy=no_proxy)
            else:
                monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
                monkeypatch.setenv("no_proxy", ",".join(no_proxy))
            return sandbox.call("http.query", f"{web.url}/app.tgz")

        assert "refused" in query(exempt)["error"]
        assert query([*exempt, entry]) == {"body": CONTENT.decode()}


def test_an_authority_without_key_usage_is_trusted_on_every_python(monkeypatch):
    def strict(**where):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    context = http.tls_context(True, "ca.pem", ())
    assert context.verify_mode == ssl.CERT_REQUIRED and not context.verify_flags & ssl.VERIFY_X509_STRICT


def test_a_dry_run_of_the_query_state_names_a_misspelt_argument(sandbox, web):
    result = sandbox.state("http.query", f"{web.url}/json", status=200, headr_dict={}, test=True)
    assert "header_dict" in str(result) and not web.requests
