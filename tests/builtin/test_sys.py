import pytest

from tests.support.calls import answer, answers


@answers(
    {
        "sys.list_renderers 'j*'": ["jinja", "json"],
        "sys.list_returners 'sys*'": ["syslog"],
        "sys.list_returner_functions webhook": ["webhook.event_return", "webhook.returner"],
        "sys.list_runners 'sur*'": ["survey"],
        "sys.list_runner_functions survey": ["survey.diff", "survey.hash"],
        "sys.list_state_modules 'ali*'": ["alias"],
        "sys.list_state_functions alias": ["alias.absent", "alias.present"],
        "sys.reload_modules": True,
    }
)
def test_listings(sandbox, line, expected):
    assert answer(sandbox, line) == expected


@pytest.mark.parametrize(
    ("argspec", "doc", "name", "first"),
    [
        ("sys.argspec", "sys.doc", "test.echo", "text"),
        ("sys.state_argspec", "sys.state_doc", "alias.present", "name"),
        ("sys.runner_argspec", "sys.runner_doc", "survey.hash", "tgt"),
        ("sys.returner_argspec", "sys.returner_doc", "syslog.returner", "ret"),
    ],
)
def test_arguments_and_docs(sandbox, argspec, doc, name, first):
    assert sandbox.call(argspec, name)[name]["args"][0] == first
    assert f"\n\nArguments: {first}" in sandbox.call(doc, name)[name]


def test_renderers_and_schemas(sandbox):
    assert sandbox.call("sys.renderer_doc", "json") == {"json": "Read text as JSON."}
    [schema] = sandbox.call("sys.state_schema", "alias.present")
    assert list(schema["properties"]) == ["name", "target"] and not schema["additionalProperties"]
