"""Answers on a real debconf."""

import pytest

from tests.support.chroot import RELEASES, DebianRoot

pytestmark = pytest.mark.system


@pytest.fixture(scope="module", params=RELEASES)
def root(request):
    with DebianRoot(release=request.param) as root:
        yield root


def test_debconf_answers_are_kept_and_passwords_hidden(root):
    data = {"app/on": {"type": "boolean", "value": True}, "app/secret": {"type": "password", "value": "hunter22"}}
    result = root.check_life_cycle(
        ("debconf.set", "app", {"data": data}),
        holds="echo GET app/on | debconf-communicate | grep true",
        drift="echo SET app/on false | debconf-communicate",
    )
    assert "hunter22" not in str([result, root.call("debconf.show", "app")])
    assert root.sh("echo GET app/secret | debconf-communicate") == "0 hunter22"
    root.write("/sandbox/states/answers", b"\xef\xbb\xbf# note\r\napp app/name string {{ who }} two")
    arguments = {"source": "salt://answers", "template": "jinja", "context": {"who": "one"}}
    root.check_converges(
        ("debconf.set_file", "app", arguments), holds="echo GET app/name | debconf-communicate | grep -x '0 one two'"
    )


def test_functions(root):
    root.write("/sandbox/states/sizes", "shop shop/size string {{ size }}")
    assert root.call("debconf.set_template", "salt://sizes", "jinja", {"size": "large"}, {"size": "small"}) is True
    assert root.call("debconf.set_selections", [["shop", "shop/open", "boolean", True]]) is True
    assert root.sh("debconf-show shop | sort").splitlines() == ["* shop/open: true", "* shop/size: large"]
    answers = [["shop/open", "boolean", "true"], ["shop/size", "string", "large"]]
    assert sorted(root.call("debconf.get_selections")["shop"]) == answers
