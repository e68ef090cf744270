import pytest

from natron.review.migration import texts


@pytest.fixture
def migrate(sandbox, natron):
    def run(master=""):
        roots = f"file_roots: {{base: [{sandbox.root}/states]}}\npillar_roots: {{base: [{sandbox.root}/pillar]}}"
        sandbox.write("etc/salt/master", f"root_dir: {sandbox.root}\n{roots}\n")
        sandbox.write("etc/salt/minion", "# Nothing is set.\n")
        sandbox.write("etc/salt/master.d/site.conf", master)
        return natron("check", "--migrate", "etc/salt", "--out=json")

    return run


def by_line(said, file):
    found = {}
    for each in said.data["findings"]:
        if each["file"] == file:
            found[each["line"]] = found.get(each["line"], "") + f"{each['level']}: {each['message']} {each['hint']}\n"
    return found


def assert_says(said, file, expected):
    found = by_line(said, file)
    assert sorted(found) == sorted(expected), found
    assert all(words in found[line] for line, words in expected.items()), found


def test_a_plain_install_has_nothing_in_the_way(migrate, sandbox):
    sandbox.write("states/a.sls", "vim: pkg.installed")
    said = migrate("auto_accept: false")
    assert (said.status, said.data["findings"]) == (0, [])


def test_every_setting_that_differs_is_listed(migrate):
    said = migrate("""
        order_masters: true
        open_mode: true
        pillar_cache: true
        auto_acept: true
        ret_port: many
        fileserver_backend: [roots, s3fs]
        ext_pillar: [cmd_json: 'true', vault: {token: hunter2}]
        event_return: mongo
        reactor: ['salt/auth': [salt://r.sls]]
        schedule: {tidy: {function: cloud.profile, days: 1}}
        external_auth: {pam: {}, yubico: {}}
        nodegroups: {web: 'web*'}
    """)
    expected = ["error: 'order_masters' is not", "error: 'open_mode' is not", "note: 'pillar_cache' has no effect"]
    expected += ["Did you mean 'auto_accept'?", "error: 'ret_port' must be", "s3fs", "no external pillar 'vault'"]
    expected += ["no returner 'mongo'", "until the handover", "salt-cloud", "no login system 'yubico'"]
    assert_says(said, "etc/salt/master.d/site.conf", dict(enumerate(expected, 1)))
    assert said.status == 1
    assert "hunter2" not in said.out


def test_functions_are_found_in_branches_that_this_machine_never_takes(migrate, sandbox):
    sandbox.write(
        "states/a.sls",
        """
        {% if grains.os == 'Other' %}
        {% set zone = salt['boto_ec2.get_zones']() %}
        {# salt['commented.out']() #}
        vm:
          virt.running:
            - cpu: 2
        short:
          zfs:
            - filesystem_present
        call:
          module.run:
            - zpool.scrub: [tank]
        /etc/link:
          file.symlink:
            - force: true
        {% endif %}
        made:
          {{ 'lxc' }}.present: []
        /etc/text:
          file.managed:
            - contents: |
                not.astate:
        """,
    )
    sandbox.write("states/reactor/r.sls", "a:\n  local.test.ping: []\nb:\n  runner.virt.init: []")
    said = migrate()
    expected = {2: "boto_ec2.get_zones", 5: "virt.running", 9: "zfs.filesystem_present", 12: "zpool.scrub"}
    assert_says(said, "states/a.sls", expected | {14: "note: file.symlink with force", 18: "lxc.present"})
    assert_says(said, "states/reactor/r.sls", {4: "Runner 'virt.init'"})


def test_custom_modules_are_read_and_not_run(migrate, sandbox):
    sandbox.write("states/_modules/fine.py", "import os, salt.utils.files\nraise SystemExit(salt.utils.files.fopen)")
    sandbox.write(
        "states/_modules/needy.py",
        """
        import salt.utils.vmware
        from salt.utils.files import fopen, wait_lock
        import no_such_library
        def f():
            salt.utils.platform.spawning_platform()
            __salt__["fine.nope"], __salt__["test.ping"], __salt__["needy.f"]
            __utils__["boto3.assign_funcs"], __utils__["files.fopen"]
        """,
    )
    sandbox.write("states/_executors/mine.py", "")
    said = migrate()
    assert_says(said, "states/_modules/fine.py", {1: "note: Natron has all"})
    assert_says(said, "states/_executors/mine.py", {1: "error: Natron does not load"})
    expected = {1: "salt.utils.vmware is", 2: "files.wait_lock", 3: "no_such_library", 5: "spawning_platform"}
    assert_says(said, "states/_modules/needy.py", expected | {6: "fine.nope", 7: "boto3.assign_funcs"})


def test_states_and_cron_entries_that_use_salt_are_listed(migrate, sandbox):
    sandbox.write(
        "states/a.sls",
        """
        salt-minion:
          service.running: []
        hourly:
          cron.present:
            - name: salt-call state.apply token=hunter2
        agent:
          pkg.latest:
            - name: {{ 'salt' ~ '-master' }}
        /etc/motd:
          file.managed:
            - source: salt://a.sls
        """,
    )
    sandbox.write("etc/cron.d/ping", "# salt-call is slow\n0 * * * * root salt '*' test.ping\n1 * * * * root true")
    sandbox.write("var/spool/cron/crontabs/root", "@daily /usr/bin/salt-run jobs.list_jobs")
    said = migrate()
    assert [place for rule, place in said.found() if rule == "uses-salt"] == [
        "etc/cron.d/ping:2",
        *(f"states/a.sls:{line}" for line in (1, 5, 7)),
        "var/spool/cron/crontabs/root:1",
    ]
    assert "hunter2" not in said.out


@pytest.mark.parametrize(
    "line",
    ["source: salt://a/b.conf", "a pinch of salt in a.dish", "repo: salt-master-formula", "host: salt-master.lan"],
)
def test_other_uses_of_the_word_are_left_alone(line):
    assert texts.salt_mention(texts.Block(1, [line])) is None


def test_a_folder_that_is_not_salts_is_refused(natron):
    said = natron("check", "--migrate", ".")
    assert (said.status, "has no master, minion or proxy config" in said.err) == (64, True)
