import pytest

from tests.support.servers import server

pytestmark = [pytest.mark.system, pytest.mark.platforms]


@pytest.fixture(scope="module")
def root():
    with server() as root:
        yield root


@pytest.mark.parametrize(("options", "start"), [("", "$apr1$"), ("s", "{SHA}"), ("BC 4", "$2y$04$")])
def test_a_password_is_set_and_mended(root, options, start):
    path, password = f"/etc/users-{len(options)}", " it's $é "
    arguments = {"password": password, "htpasswd_file": path, "options": options, "update": True}
    root.write("/tmp/password", f"{password}\n".encode())
    root.check_life_cycle(
        ("webutil.user_exists", "ann", arguments),
        holds=f"htpasswd -vi {path} ann < /tmp/password",
        drift=f"htpasswd -b {path} ann other",
    )
    assert root.read(path).startswith(f"ann:{start}")


def test_a_user_is_known_by_its_whole_name(root):
    assert root.call("webutil.useradd", "/etc/names", "anna", "secret one")["retcode"] == 0
    assert root.state("webutil.user_exists", "an.", password="x", htpasswd_file="/etc/names")["changes"]
    assert root.call("webutil.verify", "/etc/names", "anna", "secret one")
    assert not root.call("webutil.verify", "/etc/names", "anna", "secret two")
    assert root.call("webutil.userdel", "/etc/names", "anna") == ["Deleting password for user anna"]
    assert root.sh("cut -d: -f1 /etc/names") == "an."


@pytest.mark.parametrize("bad", [{"options": "c"}, {"options": "n"}, {"password": None}, {"password": "a\nb"}])
def test_bad_arguments_leave_the_file_alone(root, bad):
    comment = root.failure("webutil.user_exists", "bob", **{"password": "x", "htpasswd_file": "/etc/names"} | bad)
    assert "hash" in comment or "one line" in comment


@pytest.mark.parametrize("end", ["", "\r\n"])
def test_the_other_users_survive_in_a_file_as_editors_save_it(root, end):
    root.write("/etc/saved", (root.sh("htpasswd -nbs ann first") + end).encode())
    for user, password in (("bob", "second"), ("ann", "first")):
        result = root.state("webutil.user_exists", user, password=password, htpasswd_file="/etc/saved", update=True)
        assert (result["result"], bool(result["changes"])) == (True, user == "bob")
    assert root.call("webutil.verify", "/etc/saved", "bob", "second")
