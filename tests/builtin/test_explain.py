def test_a_grains_source_and_a_states_reason(sandbox):
    path = sandbox.write("conf/grains", "rack: 4\n")
    assert sandbox.call("explain.grain", "rack").items() >= {"value": 4, "source": str(path)}.items()
    sandbox.apply("a: test.nop\nb: {test.nop: [onchanges: [a]]}")
    assert "onchanges_unmet" in str(sandbox.call("explain.state", "b"))
