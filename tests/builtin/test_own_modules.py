"""A user's module that takes the name of a built-in family is the provider of that family's states."""

import json

import pytest

STORE = """
import json, os

def __virtual__():
    return __virtualname__

def _read():
    return json.load(open(PATH)) if os.path.exists(PATH) else {}

def _set(name, value):
    json.dump({key: each for key, each in (_read() | {name: value}).items() if each is not None}, open(PATH, "w"))
    return True
"""
MODULES = {
    "pkg": """
def list_pkgs(**kwargs): return _read()
def latest_version(name, **kwargs): return "" if _read().get(name) == "2.0" else "2.0"
def install(name=None, version="2.0", flavour="", **kwargs): return _set(name, version + flavour)
def get_repo(repo): return _read().get(repo, {})
def mod_repo(repo, url=None): return _set(repo, {"url": url})
def del_repo(repo): return _set(repo, None)
def remove(name=None, **kwargs): return _set(name, None)
""",
    "service": """
def status(name, sig=None): return name in _read()
def start(name): return name != "doomed" and _set(name, "up")
def stop(name): return _set(name, None)
""",
    "group": """
def info(name): return _read().get(name, {})
def add(name, gid=None): return _set(name, {"gid": gid, "members": []})
def members(name, listed): return _set(name, info(name) | {"members": listed.split(",")})
def delete(name): return _set(name, None)
""",
    "user": """
def info(name): return _read().get(name, {})
def add(name, shell=None): return _set(name, {"shell": shell})
def chshell(name, shell): return _set(name, {"shell": shell})
def delete(name, remove=False, force=False): return _set(name, None)
""",
}


@pytest.fixture
def site(sandbox):
    for family, functions in MODULES.items():
        head = f"__virtualname__ = {family!r}\nPATH = '{sandbox.work}/{family}'\n"
        sandbox.write(f"states/_modules/our_{family}.py", head + STORE + functions)
    sandbox.call("saltutil.sync_modules")
    return sandbox


@pytest.mark.parametrize(
    "steps",
    [
        [
            ("pkg.installed", {"version": "1.0"}, "1.0"),
            ("pkg.latest", {}, "2.0"),
            ("pkg.removed", {}, None),
            ("pkgrepo.managed", {"url": "a"}, {"url": "a"}),
            ("pkgrepo.managed", {"url": "b"}, {"url": "b"}),
            ("pkgrepo.absent", {}, None),
            ("pkg.installed", {"flavour": "+x"}, "2.0+x"),
        ],
        [("service.running", {}, "up"), ("service.dead", {}, None)],
        [("group.present", {"gid": 7, "members": ["a"]}, {"gid": 7, "members": ["a"]}), ("group.absent", {}, None)],
        [
            ("user.present", {"shell": "/a"}, {"shell": "/a"}),
            ("user.present", {"shell": "/b"}, {"shell": "/b"}),
            ("user.absent", {}, None),
        ],
    ],
    ids=MODULES,
)
def test_states_act_through_it(site, steps):
    for function, arguments, expected in steps:
        results = [site.state(function, "natron-test", test=test, **arguments) for test in (True, False, True)]
        assert [each["result"] for each in results] == [None, True, True] and results[1]["changes"], results
        assert json.loads((site.work / steps[0][0].partition(".")[0]).read_text()).get("natron-test") == expected


def test_the_system_does_not_stand_in_for_what_it_lacks_or_fails_at(site):
    assert "service.start failed" in site.state("service.running", "doomed")["comment"]
    assert "has no function enable" in site.state("service.enabled", "natron-test")["comment"]
