"""GlusterFS, Ansible, rbenv, pyenv and RVM, on the real programs. It takes a few minutes.

CLONES=/some/folder .venv/bin/pytest tests/by_hand/tools.py

That folder holds bare clones named rbenv.git, ruby-build.git, pyenv.git, rvm.git and ansible.posix.git.
Recipes that link to the system's Ruby and Python stand in for the downloads of their sources.
"""

import os

import pytest

from natron.errors import CommandError
from tests.support.chroot import DebianRoot
from tests.support.contract import Example, check_contract, examples

CLONES = os.environ["CLONES"]
SETUP = f"""
    useradd -m ann; mkdir /srv/recipes
    git config --system safe.directory '*'
    git clone -q {CLONES}/ansible.posix.git /usr/share/ansible/collections/ansible_collections/ansible/posix
    for owner in rbenv pyenv; do git config --system --add url.{CLONES}/.insteadOf https://github.com/$owner/; done
    for version in 9.1.1 9.2.2; do
        echo 'mkdir -p $PREFIX_PATH/bin; cd $PREFIX_PATH/bin; ln -s /usr/bin/ruby; ln -s /usr/bin/python3 python
              PYTHON_BIN=/usr/bin/python3' > /srv/recipes/$version
    done

    ip link add lan0 type veth peer name lan1; ip addr add 192.0.2.1/24 dev lan0; ip link set lan0 up
    unshare --net --mount sh -c '
        for folder in /var/lib/glusterd /run /var/log/glusterfs; do mount -t tmpfs tmpfs $folder; done
        until ip link set lan1 up; do sleep 0.1; done
        ip link set lo up; ip addr add 192.0.2.2/24 dev lan1; exec glusterd -N' >/dev/null 2>&1 &
    sleep 1; ip link set lan1 netns $!
    glusterd; mkdir /srv/bricks; mount -t tmpfs tmpfs /srv/bricks
"""
PLAYBOOK = """
    - name: Site
      hosts: localhost
      gather_facts: false
      tasks:
        - name: Note
          copy: {dest: /srv/note, content: "{{ text }}"}
"""
VOLUMES = "gluster volume info | grep -E '^(Volume Name|Status|Brick[0-9])' | sed s/Created/Stopped/"
FORCED = {"force": True}


def versions(tool, user=None):
    root, who = (f"/home/{user}/.{tool}", {"user": user}) if user else (f"/usr/local/{tool}", {})
    shown_by = f"ls {root}/bin {root}/versions 2>&1 || true; cat {root}/version 2>/dev/null || echo system"
    prefix = "ruby-" if tool == "rbenv" else "python-"
    return [
        Example(f"{tool}.install_{tool}", "tool", who, "", shown_by, "stays"),
        Example(f"{tool}.installed", f"{prefix}9.1.1", who | {"default": True}, "", shown_by, "stays"),
        Example(f"{tool}.installed", "9.1.1", who | {"default": True}, "", shown_by, label="default"),
        Example(f"{tool}.absent", "9.1.1", who, f"echo 9.1.1 > {root}/version", shown_by, "no copy"),
    ]


EXAMPLES = [
    *versions("rbenv", "ann"),
    *versions("pyenv"),
    Example("glusterfs.peered", "192.0.2.2", shown_by="gluster peer status"),
    Example("glusterfs.volume_present", "one", {"bricks": "192.0.2.1:/srv/bricks/a", **FORCED}, "", VOLUMES, "stays"),
    Example("glusterfs.started", "one", shown_by=VOLUMES),
    Example(
        "glusterfs.add_volume_bricks",
        "one",
        {"bricks": "192.0.2.1:/srv/bricks/b/", **FORCED},
        "gluster volume start one",
        VOLUMES,
        "stay",
    ),
]


@pytest.fixture(scope="module")
def root():
    with DebianRoot("glusterfs-server", "ansible-core", "git", folders=[CLONES]) as root:
        root.install("ruby", "curl", "mount")
        root.sh(SETUP)
        recipes = {
            "rbenv": "RUBY_BUILD_DEFINITIONS=/srv/recipes",
            "pyenv": {"PYTHON_BUILD_DEFINITIONS": "/srv/recipes"},
        }
        root.set_pillar({tool: {"build_env": variables} for tool, variables in recipes.items()})
        yield root


@examples(EXAMPLES)
def test_the_contract(root, example):
    check_contract(root, example)


@pytest.mark.parametrize(("tool", "language"), [("rbenv", "ruby"), ("pyenv", "python")])
def test_the_functions_of_a_version_manager(root, tool, language):
    assert root.call(f"{tool}.install") and root.call(f"{tool}.is_installed") and root.call(f"{tool}.update")
    root.call(f"{tool}.install_{language}", "9.2.2")
    assert root.call(f"{tool}.versions") == ["9.2.2"] and root.call(f"{tool}.rehash")
    assert root.call(f"{tool}.do_with_{language}", "9.2.2", f"{tool} version-name") == "9.2.2"
    assert root.call(f"{tool}.default", "9.2.2") and root.call(f"{tool}.default") == "9.2.2"
    assert root.call(f"{tool}.do", f"{tool} which {language}") == f"/usr/local/{tool}/versions/9.2.2/bin/{language}"
    assert root.state(f"{tool}.installed", "9.9.9")["result"] is False
    assert root.call(f"{tool}.uninstall_{language}", "9.2.2") and root.call(f"{tool}.versions") == []


def test_rvm(root):
    assert not root.call("rvm.is_installed") and root.call("rvm.list") == []
    root.sh(f"""
        git clone -q {CLONES}/rvm.git /srv/rvm; cd /srv/rvm; ./install --ignore-dotfiles
        install -Dt /usr/local/rvm/rubies/ruby-3.1.2/bin /usr/bin/ruby /usr/bin/gem
        mkdir -p /usr/local/rvm/gems/ruby-3.1.2 /usr/local/rvm/gems/ruby-3.1.2@global
    """)
    shown_by = "grep -s . /usr/local/rvm/config/alias || true; ls /usr/local/rvm/gems | grep shop || true"
    check_contract(root, Example("rvm.installed", "3.1", {"default": True}, "", shown_by))
    root.call("rvm.set_default", "ruby-3.1.2")
    assert root.call("rvm.list") == [["ruby", "3.1.2", True]]
    check_contract(root, Example("rvm.gemset_present", "shop", {}, "", shown_by, "stays"))
    assert root.call("rvm.do", "3.1.2@shop", "printenv GEM_HOME").endswith("ruby-3.1.2@shop")
    root.call("rvm.gemset_delete", "3.1.2", "shop")
    assert "shop" not in root.call("rvm.gemset_list")
    assert root.state("rvm.installed", "nonesuch")["result"] is False


def test_a_replicated_volume(root):
    assert "not needed" in root.state("glusterfs.peered", "192.0.2.1")["comment"]
    bricks = {"bricks": ["192.0.2.1:/srv/bricks/c", "192.0.2.2:/srv/far"], "replica": 2, "start": True, **FORCED}
    assert "not in 'Peer in Cluster'" in root.state("glusterfs.volume_present", "two", **bricks)["comment"]
    assert (
        root.call("glusterfs.peer", "192.0.2.2") and root.state("glusterfs.volume_present", "two", **bricks)["result"]
    )
    volume = root.call("glusterfs.info", "two")["two"]
    assert (volume["replicaCount"], volume["status"], volume["bricks"]["brick2"]["path"]) == (
        "2",
        "1",
        "192.0.2.2:/srv/far",
    )
    with pytest.raises(CommandError, match="rick"):
        root.call("glusterfs.detach", "192.0.2.2")
    assert root.call("glusterfs.delete_volume", "two") and "two" not in root.call("glusterfs.list_volumes")


def test_a_playbook(root):
    root.write("/srv/plays/site.yml", PLAYBOOK)
    root.sh("cd /srv/plays; git init -q; git add .; git -c user.name=a -c user.email=a@a commit -qm a")
    given = {"git_repo": "/srv/plays", "rundir": "/srv/run", "ansible_kwargs": {"extra_vars": {"text": "one"}}}
    assert root.state("ansible.playbooks", "site.yml", test=True, **given)["result"] is None
    assert "localhost" in root.state("ansible.playbooks", "site.yml", **given)["changes"]["Site"]["Note"]
    for test in (True, False):
        again = root.state("ansible.playbooks", "site.yml", test=test, **given)
        assert (again["result"], again["changes"]) == (True, {})
    given["ansible_kwargs"]["extra_vars"]["text"] = "two"
    assert root.state("ansible.playbooks", "site.yml", test=True, **given)["result"] is None
    assert root.read("/srv/note") == "one"
    failed = root.state("ansible.playbooks", "site.yml", rundir="/srv/run")
    assert failed["result"] is False and "undefined" in failed["changes"]["Site"]["Note"]["localhost"]
