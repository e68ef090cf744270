"""Against a server on loopback that wants a login, and a crumb with the cookie of its session."""

import json

import pytest

from natron.errors import CommandError


def test_a_build_is_queued_or_the_call_fails(sandbox, web):
    def build(request):
        sent = [request.headers.get(key) for key in ("authorization", "jenkins-crumb", "cookie")]
        return (
            (201, {}, b"") if sent == ["Basic YW5uOndvcmQ=", "c1", "session=s1"] else (302, {"Location": "/login"}, b"")
        )

    crumb = json.dumps({"crumbRequestField": "Jenkins-Crumb", "crumb": "c1"}).encode()
    web.routes["/ci/crumbIssuer/api/json"] = lambda request: (200, {"Set-Cookie": "session=s1; Path=/"}, crumb)
    web.routes["/ci/job/shop/job/a%20b/buildWithParameters"] = build
    sandbox.set_pillar({"jenkins": {"url": f"{web.url}/ci", "user": "ann", "password": "word"}})
    assert sandbox.call("jenkins.build_job", "shop/a b", {"version": 42}) and web.requests[-1].body == b"version=42"
    with pytest.raises(CommandError, match="404"):
        sandbox.call("jenkins.build_job", "nonesuch")
    sandbox.set_pillar({"jenkins.url": f"{web.url}/ci"})
    with pytest.raises(CommandError, match="302"):
        sandbox.call("jenkins.build_job", "shop/a b", {"version": 42})
