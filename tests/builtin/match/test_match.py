from tests.support.calls import answer, answers


@answers(
    {
        "match.glob 'sand*'": True,
        "match.glob 'sand*' minion_id=web1": False,
        "match.pcre 's.nd'": True,
        "match.pcre box": False,
        "match.list web1,sandbox": True,
        "match.list web1": False,
        "match.grain 'role:w*'": True,
        "match.grain role:db": False,
        "match.grain_pcre 'role:(web|db)'": True,
        "match.pillar 'site|e*' delimiter='|'": True,
        "match.pillar_pcre 'site:w.*'": False,
        "match.ipcidr 192.0.2.0/24": True,
        "match.ipcidr 198.51.100.0/24": False,
        "match.data 'owner:a*'": True,
        "match.data owner:bob": False,
        "match.ifelse G@role:db database G@role:web server other": "server",
        "match.ifelse G@role:db database other": "other",
        "match.search_by '{front: [G@role:web], back: [db*]}'": ["front"],
        "match.search_by '{back: [db*]}'": None,
    }
)
def test_answers(sandbox, line, expected):
    sandbox.configure(grains={"role": "web", "ipv4": ["192.0.2.7"]})
    sandbox.set_pillar({"site": "east"})
    sandbox.call("data.update", "owner", "ann")
    assert answer(sandbox, line) == expected
