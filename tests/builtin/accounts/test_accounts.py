"""Users, groups and passwords on real shadow-utils."""

import pytest

from tests.support.chroot import DebianRoot

pytestmark = pytest.mark.system

HASH = "$6$salt$" + "a" * 86
SPY = """
    #!/bin/sh
    echo "$@" >> /tmp/commands
    exec "$0.real" "$@"
"""


@pytest.fixture(scope="module")
def root():
    with DebianRoot("mount") as root:
        root.sh("groupadd -g 3000 crew; groupadd extra; groupadd spare")
        for program in ("/usr/sbin/useradd", "/usr/sbin/usermod", "/usr/sbin/chpasswd"):
            root.sh(f"mv {program} {program}.real")
            root.write(program, SPY, 0o755)
        yield root


def shadow(name, field):
    return f"getent shadow {name} | cut -d: -f{field}"


def test_a_user_has_a_full_life(root):
    arguments = {"uid": 3001, "gid": "crew", "home": "/srv/homes/ann", "shell": "/bin/bash", "groups": ["extra"]}
    arguments |= {"fullname": "Änn Other", "roomnumber": 12, "workphone": "555", "homephone": "556", "password": HASH}
    arguments |= {"mindays": 1, "maxdays": 90, "warndays": 5, "inactdays": 7, "expire": "2040-01-01", "date": 19000}
    result = root.check_life_cycle(
        ("user.present", "ann", arguments | {"optional_groups": ["nonesuch"], "createhome": True}),
        holds=f"""
            getent passwd ann | grep -x 'ann:x:3001:3000:Änn Other,12,555,556:/srv/homes/ann:/bin/bash'
            getent shadow ann | grep -xF 'ann:{HASH}:19000:1:90:5:7:25567:'
            test "$(id -Gn ann) $(stat -c %U /srv/homes/ann)" = 'crew extra ann'
        """,
        drift="usermod -s /bin/sh -c nobody -G spare -p x -e '' ann; rm -r /srv/homes/ann",
        absent=("user.absent", "ann", {"purge": True, "force": True}),
        exists="id ann || test -e /srv/homes/ann",
    )
    assert result["comment"] == "New user ann created" and result["changes"]["groups"] == ["crew", "extra"]
    assert HASH not in str(result) + root.read("/tmp/commands")


def test_a_system_user_needs_no_home_or_group(root):
    arguments = {"system": True, "createhome": False, "usergroup": False}
    holds = "test $(id -u daemonic) -lt 1000 && ! test -e /home/daemonic && ! getent group daemonic"
    root.check_converges(("user.present", "daemonic", arguments), holds=holds)


def test_a_user_may_list_its_own_group_whether_or_not_that_exists(root):
    root.sh("groupadd early")
    for name, members in (("early", "early"), ("late", "")):
        holds = f"getent group {name} | grep ':{members}$' && id -Gn {name} | grep -x '{name} users'"
        root.check_converges(("user.present", name, {"groups": ["users", name]}), holds=holds)


def test_ids_change_only_when_that_is_allowed(root):
    root.sh("useradd -m -u 3010 bob")
    with root.unaltered():
        assert "allow_uid_change" in root.state("user.present", "bob", uid=3011)["comment"]
        assert "allow_gid_change" in root.state("user.present", "bob", gid=3000)["comment"]
        assert "not unique" in root.state("user.present", "twin", uid=3010)["comment"]
    allowed = {"uid": 3011, "gid": 3000, "allow_uid_change": True, "allow_gid_change": True}
    root.check_converges(("user.present", "bob", allowed), holds="getent passwd bob | grep :3011:3000:")
    root.check_converges(("user.present", "twin", {"uid": 3011, "unique": False}), holds="id -u twin | grep 3011")


def test_undeclared_groups_and_files_are_kept(root):
    root.sh("useradd -m -G spare cat; touch ~cat/notes")
    assert root.state("user.present", "cat")["changes"] == {}
    adding = {"groups": ["extra"], "remove_groups": False}
    root.check_converges(("user.present", "cat", adding), holds="id -Gn cat | grep extra | grep spare")
    root.check_converges(("user.present", "cat", {"groups": []}), holds="id -Gn cat | grep -x cat")
    root.check_converges(("user.present", "cat", {"home": "/srv/cat", "persist_home": True}), holds="ls /srv/cat/notes")
    root.check_converges(("user.absent", "cat"), holds="id cat || ! ls /srv/cat/notes", after=False)


def test_a_plain_password_is_hashed_once_and_never_shown(root):
    plain = {"password": "hunter22: x", "hash_password": True}
    matches = f"""H=$({shadow("dan", 2)}) perl -e 'exit !($ENV{{H}} && crypt("hunter22: x", $ENV{{H}}) eq $ENV{{H}})'"""
    result = root.check_life_cycle(("user.present", "dan", plain), holds=matches, drift="usermod -p x dan")
    assert "hunter22" not in str(result) + root.read("/tmp/commands")
    assert root.state("user.present", "dan", password=HASH, enforce_password=False)["changes"] == {}
    locked = "passwd -S dan | grep ' L '"
    root.check_converges(("user.present", "dan", plain | {"password_lock": True}), holds=locked)
    root.check_converges(("user.present", "dan", {"password_lock": False}), holds=matches)
    root.check_converges(("user.present", "dan", {"empty_password": True}), holds="passwd -S dan | grep NP")


def test_a_group_has_a_full_life(root):
    root.check_life_cycle(
        ("group.present", "ops", {"gid": 4000, "members": ["root", "bin"]}),
        holds="getent group ops | grep -x ops:x:4000:root,bin",
        drift="groupmod -g 4001 ops; gpasswd -M mail ops",
        absent=("group.absent", "ops"),
        exists="getent group ops",
    )
    root.sh("gpasswd -M bin,mail spare")
    edits = {"addusers": ["root"], "delusers": ["bin", "nonesuch"]}
    root.check_converges(("group.present", "spare", edits), holds="getent group spare | grep ':mail,root$'")
    root.check_converges(("group.present", "low", {"system": True}), holds="getent group low | grep -E ':[0-9]{3}:'")


def test_a_dry_run_counts_on_earlier_states(root):
    sls = """
        team: {group.present: []}
        eve: {user.present: [gid: team]}
        /home/eve/.profile.d: {file.directory: [user: eve, group: team]}
    """
    with root.unaltered():
        results = root.apply(sls, test=True)
    assert [(result["result"], result.get("warnings")) for result in results.values()] == [(None, None)] * 3
    assert all(result["result"] for result in root.apply(sls).values())


@pytest.mark.parametrize(
    ("function", "name", "arguments", "reason"),
    [
        ("user.present", "fay", {"groups": ["nonesuch"]}, "Group nonesuch is not available"),
        ("user.present", "fay", {"password": "two\nlines"}, "cannot hold a colon or a line break"),
        ("user.present", "fay", {"fullname": "a:b"}, "invalid comment"),
        ("user.present", "fay", {"uid": "many"}, "'uid'"),
        ("user.present", "fay", {"expire": "31-12-2030"}, "a date such as"),
        ("user.present", "fay", {"home": "homes/fay"}, "absolute path"),
        ("user.present", "-r", {}, "not a valid user name"),
        ("group.present", "new", {"members": ["nonesuch"]}, "User nonesuch is not available"),
        ("group.present", "new", {"gid": 0}, "already exists"),
        ("group.present", "new", {"members": [], "addusers": ["bin"]}, "cannot be combined"),
        ("group.absent", "mail", {}, "primary group"),
    ],
)
def test_bad_input_changes_nothing(root, function, name, arguments, reason):
    accounts = "cat /etc/passwd /etc/group /etc/shadow; ls /home"
    before = root.sh(accounts)
    result = root.state(function, name, **arguments)
    assert (result["result"], result["changes"]) == (False, {}) and reason in result["comment"]
    assert root.sh(accounts) == before


@pytest.mark.parametrize(
    "state",
    [
        ("user.present", "ivy", {"groups": ["extra"]}),
        ("user.present", "games", {"shell": "/bin/sh", "fullname": "Games", "groups": ["extra"], "createhome": False}),
        ("group.present", "fresh", {"members": ["bin"]}),
        ("group.present", "fax", {"gid": 3900, "members": ["bin"]}),
        ("group.absent", "voice"),
    ],
)
def test_changes_are_reversible(root, state):
    root.check_reverses(state, shown_by="sort /etc/passwd /etc/group")


def test_functions(root):
    assert root.call("group.add", "band", 3500) and root.call("user.add", "gus", uid=3501, groups="extra")
    root.call("user.chgroups", "gus", "spare", append=True)
    root.call("group.adduser", "band", "gus")
    root.call("group.deluser", "extra", "gus")
    root.call("user.chfullname", "gus", "Gus")
    root.call("user.chshell", "gus", "/bin/dash")
    assert root.sh("getent passwd gus") == "gus:x:3501:3501:Gus:/home/gus:/bin/dash"
    assert root.call("user.list_groups", "gus") == sorted(root.sh("id -Gn gus").split()) == ["band", "gus", "spare"]
    assert root.call("group.info", "band") == {"name": "band", "passwd": "x", "gid": 3500, "members": ["gus"]}
    hashed = root.call("shadow.gen_password", "secret", crypt_salt="pepper")
    assert hashed == root.sh("openssl passwd -6 -salt pepper secret")
    root.call("shadow.set_password", "gus", hashed)
    root.call("shadow.lock_password", "gus")
    root.call("shadow.set_maxdays", "gus", 30)
    assert root.sh(shadow("gus", "2,5")) == f"!{hashed}:30" and root.call("shadow.info", "gus")["max"] == 30
    root.call("user.rename", "gus", "hal")
    assert root.call("user.info", "gus") == {} and root.call("user.delete", "hal", remove=True)
    assert not root.succeeds("id hal || ls /home/gus")


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ("chown root {home}", "belongs to another user"),
        ("useradd -M -d {home}/inner {name}2", "holds the home of"),
        ("mkdir {home}/share; mount -t tmpfs tmpfs {home}/share", "is a mount point"),
    ],
)
def test_a_home_that_is_not_only_the_users_is_neither_moved_nor_purged(root, setup, reason):
    name = f"home-{reason.split()[0]}"
    root.sh(f"useradd -m {name}; touch /home/{name}/data; {setup.format(home=f'/home/{name}', name=name)}")
    with root.unaltered():
        moved = root.state("user.present", name, home=f"/srv/{name}", persist_home=True)
    assert moved["result"] is False and reason in moved["comment"]
    for test in (True, False):
        assert reason in root.state("user.absent", name, purge=True, force=True, test=test)["comment"]
    root.sh(f"test -e /home/{name}/data; ! id {name}")


def test_a_home_is_not_left_behind_when_the_new_one_exists(root):
    root.sh("useradd -m stayer; mkdir /srv/taken")
    with root.unaltered():
        assert (
            "/srv/taken exists" in root.state("user.present", "stayer", home="/srv/taken", persist_home=True)["comment"]
        )


def test_force_keeps_a_group_that_is_another_users_primary_one(root):
    root.sh("useradd leaver; useradd -g leaver heir")
    assert root.state("user.absent", "leaver", force=True)["changes"] == {"leaver": "removed"}
    assert root.sh("id -gn heir") == "leaver"


def test_parallel_states_keep_each_others_members_and_undo_keeps_later_ones(root):
    users = ["news", "mail", "games", "man"]
    root.sh("groupadd busy")
    root.apply(
        "\n".join(f"{user}: {{group.present: [name: busy, addusers: [{user}], parallel: true]}}" for user in users)
    )
    assert sorted(root.call("group.info", "busy")["members"]) == sorted(users)
    root.sh("gpasswd -a proxy busy")
    root.call("journal.undo", "last")
    assert root.call("group.info", "busy")["members"] == ["proxy"]


def test_a_dry_run_expects_an_optional_group_that_an_earlier_state_makes(root):
    root.sh("useradd -m joiner")
    sls = "coming: group.present\njoiner: {user.present: [optional_groups: [coming]]}"
    assert root.apply(sls, test=True)["joiner"]["result"] is None and root.apply(sls)["joiner"]["changes"]


def test_each_field_of_a_user_has_its_function(root):
    root.sh("useradd -m jo; groupadd -g 3600 choir")
    steps = [("user.chuid", 3601), ("user.chgid", "choir"), ("user.chhome", "/srv/jo", True), ("user.chroomnumber", 12)]
    steps += [("user.chworkphone", "555"), ("user.chhomephone", "556"), ("user.chother", "a, b")]
    assert [root.call(function, "jo", *values) for function, *values in steps] == [True] * len(steps)
    assert root.call("user.modify", "jo", shell="/bin/bash", groups="extra") is True
    assert root.sh("getent passwd jo") == "jo:x:3601:3600:,12,555,556,a, b:/srv/jo:/bin/bash"
    assert root.sh("id -Gn jo; stat -c %U /srv/jo/.profile").split() == ["choir", "extra", "jo"]
    assert root.call("user.primary_group", "jo") == "choir" and root.call("user.info", "jo") in root.call("user.getent")
    names = sorted(root.sh("cut -d: -f1 /etc/passwd").split())
    assert root.call("user.list_users") == root.call("shadow.list_users") == names
    assert root.call("user.get_loginclass", "jo") is root.call("user.chloginclass", "jo", "staff") is False


def test_each_field_of_a_password_has_its_function(root):
    root.sh("useradd kim")
    assert root.call("shadow.default_hash") == root.sh(shadow("kim", 2))
    steps = [("shadow.del_password",), ("shadow.set_date", "1970-02-01"), ("shadow.set_mindays", 1)]
    steps += [("shadow.set_warndays", 3), ("shadow.set_inactdays", 4)]
    assert [root.call(function, "kim", *values) for function, *values in steps] == [True] * len(steps)
    assert root.sh(shadow("kim", "2-")) == ":31:1:99999:3:4::"
    assert root.call("shadow.modify", "kim", locked=True, max=2) and root.sh(shadow("kim", "2-")) == "!:31:1:2:3:4::"


def test_a_groups_functions(root):
    root.sh("groupadd -U bin,mail club")
    assert root.call("group.chgid", "club", 3700) and root.call("group.change_members", "club", "news", "bin")
    assert root.sh("getent group club") == "club:x:3700:mail,news"
    assert {"name": "club", "passwd": "x", "gid": 3700, "members": ["mail", "news"]} in root.call("group.getent")
    assert root.call("group.delete", "club") is True and not root.succeeds("getent group club")


def test_a_dry_run_expects_each_change_of_an_account_once(root):
    root.sh("useradd -m old; groupadd former")
    steps = [
        ("group.present", "twice", "gid: 3800", True),
        ("group.present", "twice", "", False),
        ("group.present", "twice", "addusers: [bin]", True),
        ("group.present", "twice", "members: [bin]", False),
        ("group.absent", "former", "", True),
        ("group.absent", "former", "", False),
        ("group.present", "former", "", True),
        ("user.present", "again", "shell: /bin/dash, maxdays: 9", True),
        ("user.present", "again", "shell: /bin/dash", False),
        ("user.present", "again", "fullname: Again", True),
        ("user.absent", "again", "purge: true", True),
        ("user.present", "old", "groups: [extra], remove_groups: false", True),
        ("user.present", "old", "groups: [extra], remove_groups: false", False),
        ("user.absent", "old", "purge: true", True),
        ("user.absent", "old", "", False),
        ("user.present", "old", "", True),
    ]
    sls = "\n".join(f"s{at}: {{{fun}: [name: {name}, {more}]}}" for at, (fun, name, more, _) in enumerate(steps))
    predicted, applied = ([*root.apply(sls, test=test).values()] for test in (True, False))
    assert [each["result"] for each in predicted] == [None if step[3] else True for step in steps]
    assert [(each["result"], bool(each["changes"])) for each in applied] == [(True, step[3]) for step in steps]


def test_a_prereq_does_not_take_its_look_ahead_for_a_change(root):
    sls = "first: {test.succeed_with_changes: [prereq: [ahead]]}\nahead: group.present"
    assert [each["result"] for each in root.apply(sls, test=True).values()] == [None, None]
    assert root.apply(sls)["ahead"]["changes"] and root.succeeds("getent group ahead")
