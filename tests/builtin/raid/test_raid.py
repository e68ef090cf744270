def test_a_state_that_would_only_print_its_command_is_no_success(sandbox):
    options = {"name": "/dev/md/none", "level": 1, "devices": ["/no/a", "/no/b"], "test_mode": True}
    [result] = sandbox.call("state.single", "raid.present", **options).values()
    assert (result["result"], "has no test_mode" in result["comment"]) == (False, True)
