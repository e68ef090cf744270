"""The arguments that every state takes."""

import pytest


@pytest.mark.parametrize(
    ("guard", "runs"),
    [
        ("onlyif: 'true'", True),
        ("onlyif: ['true', 'false']", False),
        ("onlyif: false", False),
        ("unless: ['true', 'false']", True),
        ("unless: ['true', 'true']", False),
        ("unless: [{fun: file.directory_exists, path: /}]", False),
        ("onlyif: [{fun: test.arg, n: 0, get_return: 'kwargs:n'}]", False),
        ("creates: /", False),
        ("creates: [/, /no/such]", True),
        ("onlyif: 'test $A = $PWD', env: {A: /usr}, cwd: /usr", True),
        ("onlyif: '[[ a == a ]]', shell: /bin/bash", True),
    ],
)
def test_guards(story, guard, runs):
    assert story(f"a: {{CHANGES: [{guard}]}}") == ("a+" if runs else "a")


def test_check_cmd_decides_the_result_of_a_real_run(story):
    sls = "a: {OK: [check_cmd: ['false']]}; b: {FAILS: [check_cmd: ['true']]}"
    assert (story(sls), story(sls, test=True)) == ("a! b", "a b!")


@pytest.mark.parametrize(("attempts", "result"), [(2, False), (5, True)])
def test_retry_stops_at_success(sandbox, attempts, result):
    command = f"echo >> {sandbox.work}/n; test $(wc -l < {sandbox.work}/n) = 3"
    assert sandbox.state("cmd.run", command, retry={"attempts": attempts, "interval": 0})["result"] is result
    assert len((sandbox.work / "n").read_text()) == min(attempts, 3)


def test_a_malformed_retry_warns(sandbox):
    result = sandbox.state("test.nop", "a", retry=3)
    assert result["result"] is True
    assert "retry" in result["warnings"][0]


def test_parallel_states_overlap_and_their_dependants_wait(sandbox):
    results = sandbox.apply("""
        {% for own, other in ['ab', 'ba'] %}
        {{ own }}:
          cmd.run:
            - name: touch {{ own }}; until test -e {{ other }}; do sleep 0.02; done; touch {{ own }}-done
            - cwd: @WORK@
            - timeout: 60
            - parallel: True
        {% endfor %}
        after: {cmd.run: [name: ls a-done b-done, cwd: @WORK@, require: [a, b]]}
    """)
    assert [each["result"] for each in results.values()] == [True] * 3


def test_a_slot_is_filled_at_its_turn(sandbox):
    results = sandbox.apply("""
        a: {file.managed: [name: @WORK@/f, contents: made, contents_newline: false]}
        b: {test.show_notification: [text: "__slot__:salt:cmd.run_all('cat @WORK@/f').stdout ~ -later"]}
        c: {test.nop: [name: "__slot__:salt:no.such()"]}
    """)
    assert (results["b"]["comment"], results["c"]["result"]) == ("made-later", False)


def test_a_guard_comes_before_the_slots_of_other_arguments(sandbox):
    results = sandbox.apply("""
        a: {test.show_notification: [text: "__slot__:salt:file.read(@WORK@/absent)", onlyif: test -f @WORK@/absent]}
        b:
          test.show_notification:
            - text: __slot__:salt:test.echo(f(x)) ~ (y)
            - cwd: __slot__:salt:test.echo(@WORK@)
            - onlyif: ["__slot__:salt:test.echo('touch guarded')"]
    """)
    assert [each["comment"] for each in results.values()] == ["onlyif condition is false", "f(x)(y)"]
    assert (sandbox.work / "guarded").exists()


def test_grains_and_pillar_are_reloaded_on_request(sandbox):
    sandbox.set_pillar({"v": "old"})
    results = sandbox.apply(f"""
        a: {{file.managed: [name: {sandbox.root}/pillar/sandbox.sls, contents: 'v: new', reload_pillar: true]}}
        b: {{file.managed: [name: {sandbox.config_dir}/grains, contents: 'g: set', reload_grains: true]}}
        c: {{test.show_notification: [text: "__slot__:salt:pillar.get(v)"]}}
        d: {{test.show_notification: [text: "__slot__:salt:grains.get(g)"]}}
    """)
    assert (results["c"]["comment"], results["d"]["comment"]) == ("new", "set")


def test_a_module_synced_by_one_state_serves_the_next(sandbox):
    sandbox.write("states/_modules/late.py", "def hello():\n    return 'hi'\n")
    results = sandbox.apply("""
        sync: {module.run: [saltutil.sync_modules: [], reload_modules: true]}
        use: {module.run: [late.hello: []]}
    """)
    assert results["use"]["changes"] == {"late.hello": "hi"}


def test_an_unknown_argument_warns_or_in_strict_mode_fails(sandbox):
    sls = "a:\n  file.directory:\n    - name: @WORK@/d\n    - makedir: true\n"
    assert "sandbox.sls:4" in sandbox.apply(sls)["a"]["warnings"][0]
    sandbox.configure(state_strict=True)
    result = sandbox.apply(sls)["a"]
    assert result["result"] is False
    assert "makedirs" in result["comment"]


def test_mock_calls_nothing(sandbox):
    assert sandbox.apply("touch @WORK@/f: cmd.run", mock=True).popitem()[1]["comment"] == "Not called, mocked"
    assert not list(sandbox.work.iterdir())


def test_the_pillar_is_rendered_once_for_a_local_call(sandbox):
    from natron.cli.main import main

    sandbox.write("pillar/top.sls", "base: {'*': [p]}")
    sandbox.write("pillar/p.sls", "{% do salt['file.append']('@WORK@/renders', 'x') %}")
    sandbox.write("states/main.sls", "a: test.nop")
    assert main(["call", "-c", str(sandbox.config_dir), "--out=quiet", "state.apply", "main"]) == 0
    assert (sandbox.work / "renders").read_text() == "x\n"
