import pytest


@pytest.mark.parametrize(("function", "level"), [("log.info", 20), ("log.exception", 40), ("log.critical", 50)])
def test_a_message_is_logged_at_its_level(sandbox, caplog, function, level):
    caplog.set_level(level)
    assert sandbox.call(function, "100% done") is True
    assert [(record.levelno, record.getMessage()) for record in caplog.records] == [(level, "100% done")]
