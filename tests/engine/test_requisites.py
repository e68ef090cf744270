import pytest

from natron.errors import NatronError

RUNS = {
    "a: {OK: [require: [test: b]]}; b: OK": "b a",
    "a: {CHANGES: [require: [b]]}; b: {OK: [require: [c]]}; c: FAILS; d: CHANGES": "c! b! a! d+",
    "a: {OK: [require: [test: n]]}; b: {OK: [name: n]}": "b a",
    "a: {OK: [require: [test: 'b*']]}; b1: OK; b2: OK": "b1 b2 a",
    "a: {OK: [require: [test: '*1', test: 'c[0-9]']]}; c2: OK; b1: OK; cc: FAILS": "c2 b1 a cc!",
    "a: OK; b: {OK: [require_in: [test: a]]}": "b a",
    "a: {CHANGES: [require_any: [b, c]]}; b: FAILS; c: OK": "b! c a+",
    "a: {CHANGES: [require_any: [b, c]]}; b: FAILS; c: FAILS": "b! c! a!",
    "a: {OK: [watch: [b]]}; b: CHANGES": "b+ a+",
    "a: {OK: [watch: [b]]}; b: OK": "b a",
    "a: {OK: [watch_any: [b, c]]}; b: FAILS; c: CHANGES": "b! c+ a+",
    "a: OK; b: {CHANGES: [watch_in: [test: a]]}": "b+ a+",
    "a: {FAILS: [watch: [b]]}; b: CHANGES": "b+ a!",
    "a: {cmd.wait: [name: 'true', watch: [b], unless: 'true']}; b: CHANGES": "b+ a",
    "a: {CHANGES: [onchanges: [b, c]]}; b: OK; c: CHANGES": "b c+ a+",
    "a: {CHANGES: [onchanges: [b]]}; b: OK": "b a-",
    "a: {CHANGES: [onchanges: [b]]}; b: test.fail_with_changes": "b! a-",
    "a: {CHANGES: [onfail: [b, c]]}; b: FAILS; c: OK": "b! c a+",
    "a: {CHANGES: [onfail_all: [b, c]]}; b: FAILS; c: OK": "b! c a-",
    "a: {CHANGES: [onfail: [b], onchanges: [b]]}; b: CHANGES": "b+ a-",
    "a: {CHANGES: [onfail: [b], onchanges: [c]]}; b: FAILS; c: OK": "b! c a-",
    "b: CHANGES; a: {CHANGES: [prereq: [b]]}": "a+ b+",
    "b: OK; a: {CHANGES: [prereq: [b]]}": "a- b",
    "a: {CHANGES: [prereq: [b]]}; b: {CHANGES: [prereq: [c]]}; c: CHANGES": "a+ b+ c+",
    "a: {CHANGES: [prereq: [b]]}; b: {OK: [watch: [c]]}; c: CHANGES": "c+ a- b+",
    "a: {CHANGES: [unless: 'true', check_cmd: ['false']]}": "a!",
    "a: {OK: [listen: [b, c]]}; b: CHANGES; c: CHANGES; d: OK": "a b+ c+ d listener_a+",
    "a: OK; b: OK; c: {CHANGES: [listen_in: [b]]}; d: {CHANGES: [listen_in: [a]]}": "a b c+ d+ listener_b+ listener_a+",
    "a: {CHANGES: [use: [b]]}; b: {CHANGES: [onlyif: 'false']}": "a b",
    "a: {OK: [order: last]}; b: {OK: [order: -1]}; c: OK; d: {OK: [order: 1]}; e: {OK: [order: first]}": "e d c b a",
    "a: {FAILS: [failhard: true]}; b: OK": "a!",
    "a: {OK: [listen: [b]]}; b: CHANGES; c: {FAILS: [failhard: true]}; d: OK": "a b+ c! listener_a+",
}


@pytest.mark.parametrize(("sls", "expected"), RUNS.items())
def test_what_runs_and_in_which_order(story, sls, expected):
    assert story(sls) == expected


def test_a_dry_run_follows_pending_changes(story):
    sls = "a: {CHANGES: [onchanges: [b]]}; b: CHANGES; c: {CHANGES: [onchanges: [d]]}; d: OK"
    assert story(sls, test=True) == "b? a? d c-"


def test_a_failed_prereq_keeps_its_target_from_running(sandbox):
    sls = """
        drain: {test.fail_without_changes: [prereq: [deploy]]}
        deploy: {file.managed: [name: @WORK@/code, contents: new]}
    """
    assert "requisite failed" in sandbox.apply(sls)["deploy"]["comment"]
    assert not (sandbox.work / "code").exists()


def test_a_whole_sls_is_required_with_its_includes(story, write):
    write("outer", "include: [inner]")
    write("inner", "i: FAILS")
    assert story("include: [outer]; a: {OK: [require: [sls: outer], order: 1]}") == "i! a!"


@pytest.mark.parametrize(
    ("kind", "expected"), [("require", "a+"), ("onchanges", "a-"), ("onfail", "a-"), ("prereq", "a-")]
)
def test_an_sls_with_no_states_neither_changes_nor_fails(story, write, kind, expected):
    write("empty", "")
    assert story(f"include: [empty]; a: {{CHANGES: [{kind}: [sls: empty]]}}") == expected


def test_an_extend_of_the_wrong_module_is_not_dropped(sandbox, write):
    write("lib", "a: OK; b: CHANGES")
    write("web", "include: [lib]; extend: {a: {service: [watch: [b]]}}")
    [fault] = sandbox.call("state.apply", "web")
    assert fault.startswith("web.sls:2: Cannot extend ID 'a': it has no service state")


def test_one_extend_may_build_on_the_state_that_another_adds(story, write):
    write("lib", "a: {cmd.wait: []}")
    write("adds", "include: [lib]; extend: {a: {CHANGES: []}}")
    assert story("include: [adds]; extend: {a: {test: [order: last]}}") == "a+"


def test_the_including_file_links_first(story, write):
    """Its stronger watch then hides the require that would draw `last` forward, as in Salt."""
    write("lib", "first: {OK: [require: [last]]}; middle: OK; last: OK")
    assert story("include: [lib]; a: {OK: [watch: [sls: lib]]}") == "middle last first a"


def test_extend_replaces_arguments_and_adds_requisites(story, write):
    write("lib", "a: {OK: [require: [b]]}; b: OK; c: CHANGES")
    assert story("include: [lib]; extend: {a: {CHANGES: [require: [c]]}}") == "b c+ a+"


def test_of_two_extends_the_included_file_has_the_last_word(sandbox, write):
    write("lib", "a: OK")
    write("middle", "include: [lib]; extend: {a: {test: [comment: inner]}}")
    assert sandbox.apply("include: [middle]\nextend: {a: {test: [comment: outer]}}")["a"]["comment"] == "inner"


def test_exclude_in_a_file_and_as_an_option(story, write):
    write("lib", "a: OK; b: OK")
    assert story("include: [lib]; exclude: [id: a]; c: OK") == "b c"
    assert story("include: [lib]; c: OK", exclude="lib") == "c"


def test_relative_includes_and_loops(story, write):
    write("web/init", "include: [.conf]; web: OK")
    write("web/conf", "include: [..base, web]; conf: OK")
    write("base", "base: OK")
    assert story("include: [web]") == "base conf web"


def test_names_run_in_order_each_with_its_own_arguments(sandbox, write):
    write("main", "a: {OK: [comment: shared, names: [z, y: [comment: own], z]]}")
    results = sandbox.call("state.apply", "main").values()
    assert [(each["name"], each["comment"]) for each in results] == [("z", "shared"), ("y", "own")]


def test_sls_id_runs_only_what_it_needs(sandbox, write):
    write("main", "a: {OK: [require: [b]]}; b: OK; c: OK")
    assert [each["__id__"] for each in sandbox.call("state.sls_id", "a", "main").values()] == ["b", "a"]


@pytest.mark.parametrize(("state", "shown"), [("file.absent", "require"), ("cmd.run", "watch"), ("own.run", "watch")])
def test_a_watch_is_listed_as_a_require_where_nothing_reacts(sandbox, write, state, shown):
    sandbox.write("states/_states/own.py", "def run(name): ...\ndef mod_watch(name): ...\n")
    sandbox.call("saltutil.sync_states")
    write("main", f"a: OK; b: {{{state}: [watch: [a]]}}")
    assert sandbox.call("state.show_low_sls", "main")[1].keys() & {"watch", "require"} == {shown}


def test_such_a_watch_does_not_hide_a_later_require(story):
    sls = "w: {file.exists: [name: /, watch: [z], order: last]}; a: {OK: [require: [z]]}; b: OK; z: OK"
    assert story(sls) == "z a b w"


def test_a_pending_change_with_no_details_sets_off_every_reaction(story):
    sls = "a: {CHANGES: [prereq: [b]]}; b: {module.run: [name: test.ping]}; c: {CHANGES: [onchanges: [b]]}"
    assert story(sls, test=True) == "a? b? c?"


def test_a_prereq_foresees_its_targets_reaction_to_a_watch(story):
    sls = "conf: CHANGES; drain: {CHANGES: [prereq: [restart]]}; restart: {cmd.wait: [name: 'true', watch: [conf]]}"
    assert story(sls) == "conf+ drain+ restart+"


def test_a_function_that_returns_nothing_still_counts_as_a_change(story):
    assert story("a: {module.run: [name: log.debug, message: x]}; b: {CHANGES: [onchanges: [a]]}") == "a+ b+"


def test_an_excluded_sls_extends_nothing(sandbox, write):
    write("plain", "note: {test.show_notification: [text: plain]}")
    write("festive", "extend: {note: {test: [text: festive]}}")
    assert sandbox.apply("include: [plain, festive]\nexclude: [sls: festive]")["note"]["comment"] == "plain"


def test_an_in_requisite_with_the_wrong_module_stops_the_run(story):
    with pytest.raises(NatronError, match="Did you mean 'test: restart'"):
        story("restart: CHANGES; migrate: {CHANGES: [require_in: [service: restart]]}")


def test_an_in_requisite_takes_an_id_before_another_states_name(story):
    sls = "make: {OK: [name: /d]}; /d: OK; fill: {OK: [require: [make], require_in: [test: /d]]}"
    assert story(sls) == "make fill /d"


def test_a_requisite_beside_the_function_counts(story):
    assert story("b: {OK: [], require: [test: a]}; a: FAILS") == "a! b!"


def test_an_empty_condition_is_none(story):
    assert story("a: {CHANGES: [unless: [{}]]}; b: {CHANGES: [onlyif: [{}]]}") == "a+ b+"


def test_a_dry_run_counts_a_planned_file_for_creates(story):
    assert story("@WORK@/f: file.managed; b: {CHANGES: [creates: @WORK@/f]}", test=True).endswith("? b")


def test_an_sls_that_applies_itself_is_stopped(sandbox):
    result = sandbox.apply("again: {module.run: [state.apply: [sandbox, concurrent: true]]}")["again"]
    assert result["result"] is False and "more than 16 deep" in result["comment"]


def test_parallel_edits_of_one_file_are_all_kept(sandbox):
    path = sandbox.write("work/list", "old\n" * 2000)
    sandbox.apply("".join(f"s{n}: {{file.append: [name: {path}, text: line{n}, parallel: true]}}\n" for n in range(12)))
    assert set(path.read_text().split()) == {"old", *(f"line{n}" for n in range(12))}


def test_a_template_that_edits_a_file_is_rendered_once(sandbox):
    log = sandbox.write("work/log", "")
    sandbox.write("states/t", "{{ salt['file.append']('@WORK@/log', 'rendered') }}")
    assert sandbox.state("file.managed", sandbox.write("work/out", ""), source="salt://t", template="jinja")["result"]
    assert log.read_text() == "rendered\n"


def test_a_requisite_beside_the_function_never_makes_a_cycle(sandbox):
    results = sandbox.apply("""
        a: {test.nop: [], require: [b, c]}
        b: {test.nop: [require: [a]]}
        c: {test.nop: []}
    """)
    assert sorted(results, key=lambda name: results[name]["__run_num__"]) == ["c", "a", "b"]
    assert "makes a cycle" in results["a"]["warnings"][0]


def test_under_one_id_a_function_in_the_list_goes_first(sandbox):
    sandbox.write("states/a.sls", "a: {service.running: [], pkg.installed: [], file: [managed]}")
    assert [each["state"] for each in sandbox.call("state.show_low_sls", "a")] == ["file", "service", "pkg"]
