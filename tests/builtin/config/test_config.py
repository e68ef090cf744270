from tests.support.calls import answer, answers


@answers(
    {
        "config.backup_mode": "minion",
        "config.backup_mode both": "both",
        "config.dot_vals db": {"db.port": 5432},
        "config.manage_mode 644": "0644",
        "config.merge ports": [80, 443],
        "config.valid_fileproto salt://a": True,
        "config.valid_fileproto /etc/a": False,
    }
)
def test_answers(sandbox, line, expected):
    sandbox.configure(backup_mode="minion", ports=[80], **{"db.port": 5432})
    sandbox.set_pillar({"ports": [443], "db.name": "app"})
    assert answer(sandbox, line) == expected
