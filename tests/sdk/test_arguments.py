"""Arguments as trees really write them, and arguments that are wrong or have no use here."""

import ast
import inspect
import os
import pwd

import pytest

from natron.builtin.pkg.providers import Options
from natron.builtin.pkg.providers.apt import Apt
from natron.builtin.pkg.targets import parse_options
from natron.errors import NatronError
from natron.sdk.registry import REGISTRIES


def test_an_argument_that_is_never_read_says_why():
    """In a comment on its line, or in the docstring."""
    unexplained = []
    for kind in ("modules", "states"):
        for name in REGISTRIES[kind].names():
            implementation = REGISTRIES[kind].find(name).implementation
            if not implementation.__module__.startswith("natron.") or "<locals>" in implementation.__qualname__:
                continue
            lines, _ = inspect.getsourcelines(implementation)
            [node] = ast.parse("".join(lines)).body
            read = {each.id for step in node.body for each in ast.walk(step) if isinstance(each, ast.Name)}
            unexplained += [
                f"{name}: {each.arg}"
                for each in [*node.args.args[1:], *node.args.kwonlyargs, *filter(None, [node.args.kwarg])]
                if each.arg not in {*read, "name", "ignored", "inherit_napalm_device"}
                and "  # " not in lines[each.lineno - 1]
                and f"`{each.arg}`" not in implementation.__doc__
            ]
    assert unexplained == []


@pytest.mark.parametrize("unset", ["False", "''", "null"])
def test_every_spelling_of_not_set_leaves_an_option_unset(sandbox, unset):
    (sandbox.work / "link").write_text("in the way")
    results = sandbox.apply(f"""
        folder:
          file.directory: [name: @WORK@/folder, user: {unset}, dir_mode: {unset}, recurse: {unset}, max_depth: {unset}]
        link:
          file.symlink: [name: @WORK@/link, target: folder, force: True, backupname: {unset}]
        file:
          file.managed: [name: @WORK@/file, contents: "{{{{ '{{{{ 1 }}}}' }}}}", template: {unset}, selinux: {unset}]
    """)
    assert [result["result"] for result in results.values()] == [True] * 3, results
    assert sorted(os.listdir(sandbox.work)) == ["file", "folder", "link"]
    assert (sandbox.work / "folder").stat().st_mode & 0o777 == 0o755
    assert (sandbox.work / "file").read_text() == "{{ 1 }}\n"


def test_a_null_that_jinja_has_printed_takes_the_default(sandbox):
    [result] = sandbox.apply("""
        @WORK@/file:
          file.managed: [contents: {{ none }}, create: {{ none }}, dir_mode: {{ none }}]
    """).values()
    assert result["result"] is True and (sandbox.work / "file").read_text() == "None\n"


@pytest.mark.system
def test_false_is_not_the_id_of_root(sandbox):
    os.chown(path := sandbox.write("work/file", ""), 1234, 1234)
    assert sandbox.state("file.managed", path, user=False, group=False, replace=False)["changes"] == {}


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "cause"),
    [
        ("file.get_user", [None], {}, "'path' must be text, not None"),
        ("file.mkdir", ["/nonexistent/a"], {"user": ["root"]}, "'user' must be text, not a list"),
        ("pkg.owner", [["/bin/sh"]], {}, "'paths' must be text, not a list"),
        ("grains.get", [{"a": "b"}], {}, "Quote a key"),
        ("config.get", ["a"], {"delimiter": ""}, "delimiter may not be empty"),
        ("pillar.item", [["a"]], {}, "'keys' must be a single value"),
        ("grains.filter_by", [{}], {"default": {}}, "'default' must be a single value"),
        ("match.filter_by", [None], {}, "'lookup' must be a mapping"),
        ("slsutil.merge_all", [5], {}, "'lst' must be a list"),
        ("cmd.exec_code", ["sh", "true"], {"cwd": ["/"]}, "'cwd' must be text"),
        ("pkg.version", ["bash"], {"jail": "web"}, "'jail' needs FreeBSD"),
        ("pkg.list_pkgs", [], {"root": "mnt"}, "'root' must be an absolute path"),
        ("event.send", ["a/b"], {"preload": {"id": "other"}}, "'preload' is not supported"),
    ],
)
def test_a_wrong_argument_is_named(sandbox, function, args, kwargs, cause):
    with pytest.raises(NatronError) as raised:
        sandbox.call(function, *args, **kwargs)
    assert cause in str(raised.value)


@pytest.mark.parametrize(
    ("function", "subject", "answer"),
    [
        ("user.info", None, {}),
        ("cmd.which", None, None),
        ("cmd.has_exec", None, False),
        ("ssh.auth_keys", "no-such-user", {}),
        ("cron.raw_cron", "no-such-user", ""),
        ("file.get_sum", "/no/such/file", "File not found"),
    ],
)
def test_a_template_may_ask_about_what_is_not_there(sandbox, function, subject, answer):
    assert sandbox.call(function, subject) == answer


def test_unset_package_options_and_hashes(sandbox):
    given = {"fromrepo": False, "enablerepo": "None", "skip_verify": "None", "install_recommends": False}
    manager = Apt((ctx := sandbox.context()).host)
    assert parse_options(ctx, manager, given) == Options(install_recommends=False)
    assert parse_options(ctx, manager, {"no_recommends": True}) == Options(install_recommends=False)
    sandbox.write("states/motd", "hello")
    assert sandbox.state("file.managed", sandbox.work / "motd", source="salt://motd", source_hash="None")["result"]


def test_the_user_setting_names_the_account_that_runs(sandbox):
    assert sandbox.call("config.get", "user", "other") == pwd.getpwuid(os.geteuid()).pw_name


def test_preserve_inode_overwrites_in_place(sandbox):
    with sandbox.write("work/file", "a long line\n").open() as held:
        sandbox.call("file.replace", held.name, "long ", "", preserve_inode=True)
        assert held.read() == "a line\n"


def test_extract_hash_gives_the_type_that_is_asked_for(sandbox):
    sums = str(sandbox.write("work/sums", f"{'a' * 32}  app\n{'b' * 128}  app\n"))
    assert sandbox.call("file.extract_hash", sums, "md5", "app") == {"hash_type": "md5", "hsum": "a" * 32}
    assert sandbox.call("file.extract_hash", sums, "sha1", "app")["hash_type"] == "sha512"


def test_a_mapping_as_contents_is_warned_of(sandbox):
    assert "mapping" in str(sandbox.state("file.managed", sandbox.work / "f", contents=[{"key": "value"}])["warnings"])
