"""Against a server on loopback that answers as Slack's manual says."""

import json

import pytest

from natron.data.secrets import Secrets
from natron.errors import NatronError


@pytest.fixture
def slack(sandbox, web):
    def post(request):
        is_known = request.headers["authorization"] == "Bearer xoxb-known"
        return 200, {}, json.dumps({"ok": True} if is_known else {"ok": False, "error": "invalid_auth"}).encode()

    web.routes.update({"/chat.postMessage": post, "/hook/hidden": b"ok"})
    sandbox.set_pillar({"slack": {"api_url": web.url, "api_key": "xoxb-known"}})
    return web


def test_a_message_is_sent_only_in_a_real_run(sandbox, slack):
    for test in (True, False):
        assert sandbox.state("slack.post_message", "note", channel="#ops", message="Done", test=test)["result"] is True
    assert [json.loads(each.body) for each in slack.requests] == [{"channel": "#ops", "text": "Done"}]


def test_a_refusal_is_a_failure(sandbox, slack):
    with pytest.raises(NatronError, match="invalid_auth"):
        sandbox.call("slack.post_message", "#ops", "Done", api_key="xoxb-other")


def test_a_webhook_is_masked_among_a_jobs_arguments():
    for args, kwargs in (
        (["Done", None, "good", False, "T1/B2/hidden"], {}),
        (["Done"], {"identifier": "T1/B2/hidden"}),
    ):
        assert "hidden" not in str(Secrets().redact_call("slack.call_hook", args, kwargs))


def test_a_webhook_is_called_and_its_address_is_kept_secret(sandbox, slack):
    assert sandbox.call("slack.call_hook", "Done", "Details", identifier=f"{slack.url}/hook/hidden")
    assert json.loads(slack.requests[0].body)["attachments"][0]["fields"][0]["value"] == "Details"
    result = sandbox.state("slack.post_message", "note", message="Done", webhook=f"{slack.url}/hook/revoked")
    assert result["result"] is False and "revoked" not in result["comment"]
