"""Alternatives on a real Debian."""

import pytest

from natron.builtin import alternatives

pytestmark = pytest.mark.system


def test_alternatives(root):
    link, points_at = {"link": "/usr/local/bin/answer"}, "readlink /etc/alternatives/answer | grep -x /bin/{}".format
    root.check_life_cycle(
        ("alternatives.install", "answer", {**link, "path": "/bin/true", "priority": 20}),
        holds="update-alternatives --query answer | grep -x 'Priority: 20'",
        drift="update-alternatives --install /usr/local/bin/answer answer /bin/true 5",
    )
    root.check_reverses(
        second := ("alternatives.install", "answer", {**link, "path": "/bin/false", "priority": 10}),
        shown_by="update-alternatives --list answer",
    )
    root.state(*second[:2], **second[2])
    root.check_reverses(
        choice := ("alternatives.set", "answer", {"path": "/bin/false"}), shown_by="update-alternatives --query answer"
    )
    root.check_life_cycle(choice, holds=points_at("false"), absent=("alternatives.auto", "answer"))
    assert "doesn't exist" in root.failure("alternatives.set", "answer", path="/bin/ls")
    assert root.check_converges(("alternatives.remove", "answer", {"path": "/bin/true"}), holds=points_at("false"))[
        "changes"
    ] == {"path": "/bin/false"}
    root.check_converges(
        ("alternatives.remove", "answer", {"path": "/bin/false"}), holds="test -L /usr/local/bin/answer", after=False
    )
    assert root.call("alternatives.show_current", "answer") is False


def test_registering_a_packages_alternative_again_keeps_the_links_that_follow_it(root):
    before = root.sh("update-alternatives --query awk")
    assert root.state("alternatives.install", "awk", link="/usr/bin/awk", path="/usr/bin/mawk", priority=99)["changes"]
    assert root.sh("update-alternatives --query awk") == before.replace("Priority: 5", "Priority: 99")
    assert "is not a link" in root.failure("alternatives.install", "ls", link="/bin/ls", path="/bin/true", priority=1)


def test_queries(root):
    assert root.call("alternatives.display", "awk") == root.sh("update-alternatives --display awk")
    assert [root.call("alternatives.show_link", name) for name in ("awk", "nonesuch")] == ["/usr/bin/awk", False]
    assert [root.call("alternatives.check_exists", "awk", f"/usr/bin/{each}") for each in ("mawk", "ma")] == [
        True,
        False,
    ]


def test_the_current_alternative_is_its_links_own_target(sandbox, given_files, monkeypatch):
    monkeypatch.setattr(alternatives, "FOLDER", str(sandbox.work))
    given_files({"editor": "-> /usr/bin/vim", "README": b""})
    current = [sandbox.call("alternatives.show_current", name) for name in ("editor", "README", "absent")]
    assert current == ["/usr/bin/vim", False, False]
    assert sandbox.call("alternatives.check_installed", "editor", "/usr/bin/nano") is False
