"""A row that says `supported` must be one that the product reads."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

import natron
from natron.compat.kinds import KINDS
from natron.config import table
from natron.config.shared import STATE_SETTINGS

SOURCE = Path(natron.__file__).parent
ONLY_MENTION = ("config/shared.py", "cli/demo/", "review/migration/", "master/wheel.py", "testing.py")
"""These list or set keys, which is no sign that anything obeys them."""

BUILT = {
    r"auth\.ldap\.(\w+)": ["master/logins/ldap.py"],
    r"gitfs_env_(\w+)": ["fileserver/remotes.py"],
    r"(?:gitfs|git_pillar)_(\w+)": ["fileserver/remotes.py"],
    r"disable_(\w+)": ["compat/kinds.py"],
    r"jinja_(\w+)": ["render/jinja/engine.py"],
    r"log_fmt_(\w+)": ["logs/handlers.py"],
    r"ssh_(\w+)": ["ssh/hosts.py"],
    r"state_output_(\w+)": ["output/highstate.py"],
}
"""Names that code puts together, and where the part in brackets is then spelled out."""
BUILT_FLAGS = {r"(\w+)_all": ["cli/key.py"], r"include_(\w+)": ["cli/key.py"]}

KEYS = [table.Key(*row) for rows in table.subjects().values() for row in rows]
FLAGS = [line.split("\t") for line in (SOURCE / "cli/flags.tsv").read_text().splitlines() if line[0] != "#"]


@cache
def sources():
    paths = {str(path.relative_to(SOURCE)): path for path in SOURCE.rglob("*.py")}
    return {name: path.read_text() for name, path in paths.items() if not name.startswith(ONLY_MENTION)}


@cache
def strings(file):
    return {node.value for node in ast.walk(ast.parse(sources()[file])) if isinstance(node, ast.Constant)}


@cache
def quoted(within):
    """The names in quotes, and those read as attributes of the settings."""
    texts = [text for file, text in sources().items() if file.startswith(within)]
    texts += [] if within else [sources()["config/settings.py"].replace("self.", "opts.")]
    pattern = r"""(["'])([\w.]+)\1|opts\.(\w+)|\.(proxy_\w+)"""  # A proxy holds several devices' settings.
    return {name for text in texts for found in re.findall(pattern, text) for name in found[1:]}


def is_read(name, built, within=""):
    parts = ((found[1], file) for pattern in built if (found := re.fullmatch(pattern, name)) for file in built[pattern])
    return name in quoted(within) or any(part in strings(file) for part, file in parts)


def test_the_search_can_fail():
    assert not any(is_read(name, BUILT) for name in ("zmq_backlog", "gitfs_provider", "disable_pillars"))


def test_every_supported_key_is_read():
    folders = {kind.setting for kind in KINDS.values()}
    assert [
        key.name
        for key in KEYS
        if key.status == "supported" and key.name not in folders and not is_read(key.name, BUILT)
    ] == []


def test_every_key_that_is_read_is_checked_at_start():
    derived = {"conf_file", "config_dir", "extension_modules_dirs", "held_until_handover", "minion_id", "pillar"}
    reported = {"ca_truststore"}
    read = {name for text in sources().values() for name in re.findall(r'\bopts(?:\.get\(|\[)"([a-z]\w+)"', text)}
    assert read - derived - reported - {key.name for key in KEYS if key.status == "supported"} == set()


def test_every_supported_flag_is_read_or_sets_a_supported_key():
    def works(dest):
        if dest.startswith("opts."):
            return (key := table.find(dest.removeprefix("opts."), "master")) and key.status == "supported"
        return is_read(dest, BUILT_FLAGS, within="cli/")

    assert [names for names, _, status, _, dest, _ in FLAGS if status == "supported" and not works(dest)] == []


@pytest.mark.parametrize("name", STATE_SETTINGS)
def test_what_a_master_shares_is_one_of_its_supported_keys(name):
    key = table.find(name, "master")
    assert key.status == "supported" and key.applies_to("master")


def test_no_key_that_restricts_by_its_name_is_harmless():
    restricts = re.compile(r"^disable_|whitelist|blacklist|_acl$|^lock_")
    absent_feature = re.compile(r"^(hgfs|svnfs)_|^disable_aes_with_tls$")
    harmless = [key.name for key in KEYS if key.status == "harmless" and not absent_feature.search(key.name)]
    assert [name for name in harmless if restricts.search(name)] == []


def test_a_setting_is_an_attribute_and_templates_still_see_only_a_mapping(sandbox):
    sandbox.configure(journal_keep_days=3)
    opts = sandbox.context().opts
    assert (opts.journal_keep_days, opts.beacons, "beacons" in opts) == (3, None, False)
    assert (opts.keep_jobs_seconds, hasattr(opts, "journal_keep_dyas")) == (86400, False)
    template = "{{ [opts.journal_keep_days, opts.beacons is defined] }}"
    assert sandbox.call("slsutil.renderer", string=template) == [3, False]
