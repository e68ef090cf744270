from tests.support.calls import answer, answers


@answers(
    {
        "slsutil.file_exists web/map.json": True,
        "slsutil.file_exists web": False,
        "slsutil.dir_exists web": True,
        "slsutil.dir_exists we": False,
        "slsutil.path_exists web": True,
        "slsutil.path_exists db": False,
        "slsutil.serialize json '{a: [1]}'": '{"a": [1]}',
        "slsutil.deserialize toml 'stream_or_string=a = 1'": {"a": 1},
        "slsutil.update '{a: {x: 1}}' '{a: {y: 2}}'": {"a": {"x": 1, "y": 2}},
        "slsutil.update '{a: {x: 1}}' '{a: {y: 2}}' recursive_update=False": {"a": {"y": 2}},
        "jinja.import_json web/map.json": {"port": 80},
    }
)
def test_answers(sandbox, line, expected):
    sandbox.write("states/web/map.json", '{"port": 80}')
    assert answer(sandbox, line) == expected
