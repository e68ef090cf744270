from tests.support.calls import answer, answers


@answers(
    {
        "pillar.ls": ["role", "app"],
        "pillar.keys app": ["port", "hosts"],
        "pillar.obfuscate": {"role": "<str>", "app": {"port": "<int>", "hosts": ["<str>"]}},
        "pillar.filter_by '{web: 1, default: 2}' role": 1,
        "pillar.filter_by '{db: 1, default: 2}' role": 2,
        "pillar.file_exists top.sls": True,
        "pillar.file_exists other.sls": False,
    }
)
def test_answers(sandbox, line, expected):
    sandbox.set_pillar({"role": "web", "app": {"port": 80, "hosts": ["a"]}})
    assert answer(sandbox, line) == expected
