import pytest

from natron.testing import Sandbox


@pytest.fixture(autouse=True)
def _three_environments(sandbox, write):
    envs = ("base", "dev", "qa")
    sandbox.configure(
        file_roots={env: [str(sandbox.root / env)] for env in envs},
        pillar_roots={env: [str(sandbox.root / f"pillar-{env}")] for env in envs},
    )
    write("top", "base: {'*': [a]}; dev: {'*': [b]}; qa: {'*': [a]}", "base")
    write("top", "base: {'*': [c]}; dev: {'*': [c]}", "dev")
    for env in envs:
        write("top", f"{env}: {{'*': [p]}}", f"pillar-{env}")
        write("p", f"who: {env}", f"pillar-{env}")
        for name in "abc":
            write(name, "{{ saltenv }}-{{ sls }}-{{ pillar.who }}: OK", env)


@pytest.mark.parametrize(
    ("settings", "top"),
    [
        ({}, {"base": ["a"], "dev": ["b"], "qa": ["a"]}),
        ({"saltenv": "dev"}, {"dev": ["c"]}),
        ({"state_top_saltenv": "dev"}, {"dev": ["c"]}),
        ({"top_file_merging_strategy": "same"}, {"base": ["a"], "dev": ["c"], "qa": ["a"]}),
        ({"top_file_merging_strategy": "same", "default_top": "dev"}, {"base": ["a"], "dev": ["c"]}),
        ({"top_file_merging_strategy": "same", "saltenv": "qa"}, {}),
        ({"top_file_merging_strategy": "merge_all"}, {"base": ["a", "c"], "dev": ["b", "c"], "qa": ["a"]}),
        (
            {"top_file_merging_strategy": "merge_all", "env_order": ["dev", "base"]},
            {"base": ["c", "a"], "dev": ["c", "b"], "qa": ["a"]},
        ),
    ],
)
def test_which_top_files_count(sandbox, settings, top):
    sandbox.configure(**settings)
    assert sandbox.call("state.show_top") == top


@pytest.mark.parametrize(
    ("settings", "options", "ran"),
    [
        ({"saltenv": "dev", "pillarenv": "base"}, {}, "dev-a-base"),
        ({"saltenv": "dev", "pillarenv": "base"}, {"saltenv": "qa", "pillarenv": "dev"}, "qa-a-dev"),
        ({"pillarenv_from_saltenv": True}, {"saltenv": "dev"}, "dev-a-dev"),
        ({}, {"pillar": {"who": "me"}}, "base-a-me"),
    ],
)
def test_which_tree_and_pillar_a_run_uses(sandbox, settings, options, ran):
    sandbox.configure(**settings)
    assert [each["__id__"] for each in sandbox.call("state.apply", "a", **options).values()] == [ran]


def test_a_locked_environment_cannot_be_left(sandbox):
    sandbox.configure(saltenv="dev", lock_saltenv=True)
    assert "lock_saltenv" in sandbox.run("state.apply", "a", saltenv="qa").value


def test_a_highstate_that_matches_nothing_fails(sandbox):
    outcome = sandbox.run("state.apply", saltenv="qa")
    assert outcome.retcode == 2
    assert "No Top file" in str(outcome.value)


def test_templates_of_a_named_sls_see_its_environment_in_opts(tmp_path):
    assert list(Sandbox(tmp_path).apply("{{ opts.saltenv }}: test.nop")) == ["base"]


def test_a_template_from_another_environment_imports_from_the_states_own(sandbox):
    sandbox.configure(file_roots={"base": [str(sandbox.root / "states")], "dev": [str(sandbox.root / "dev")]})
    sandbox.write("dev/motd", "{% include 'greeting' %} {{ saltenv }}")
    sandbox.write("states/greeting", "hello")
    sandbox.state("file.managed", sandbox.work / "motd", source="salt://motd?saltenv=dev", template="jinja")
    assert (sandbox.work / "motd").read_text() == "hello base"


def test_master_tops_apply_beside_a_pinned_environment(sandbox):
    classifier = sandbox.write("classify", "#!/bin/sh\necho 'classes: [a]'")
    classifier.chmod(0o755)
    sandbox.configure(saltenv="dev", pillarenv="dev", master_tops={"ext_nodes": str(classifier)})
    assert [each["__id__"] for each in sandbox.call("state.apply").values()] == ["dev-c-dev", "base-a-dev"]
