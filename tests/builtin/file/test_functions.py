import pytest

START = {"d": None, "d/a.txt": b"one\ntwo\n", "d/big.log": b"x" * 2000, "l": "-> d/a.txt"}


@pytest.fixture
def call(sandbox, given_files):
    """Call a function on a small tree. `@` stands for its folder, in the arguments and in the answer."""
    given_files(START)

    def swap(value, old, new):
        if isinstance(value, list | tuple):
            return [swap(item, old, new) for item in value]
        return value.replace(old, new) if isinstance(value, str) else value

    work = str(sandbox.work)
    return lambda fun, *args, **kwargs: swap(sandbox.run(fun, *swap(args, "@", work), **kwargs).value, work, "@")


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "answer"),
    [
        ("file.file_exists", ["@/l"], {}, True),
        ("file.directory_exists", ["@/l"], {}, False),
        ("file.readlink", ["@/l"], {"canonicalize": True}, "@/d/a.txt"),
        ("file.readdir", ["@/d"], {}, [".", "..", "a.txt", "big.log"]),
        ("file.get_mode", ["@/l"], {}, "0644"),
        ("file.get_hash", ["@/l", "md5"], {}, "2094b601daac3d68f5aed51d3c20f7cd"),
        ("file.search", ["@/l", "^two$"], {}, True),
        ("file.contains_regex", ["@/absent", "."], {}, False),
        ("file.diskusage", ["@/d"], {}, 2008),
        ("file.find", ["@"], {"type": "f", "size": "+1k", "print": "name,size"}, [["big.log", 2000]]),
        ("file.find", ["@/d"], {"grep": "^two"}, ["@/d/a.txt"]),
        ("file.find", ["@"], {"mindepth": 1, "maxdepth": 1}, ["@/d", "@/l"]),
        ("file.find", ["@"], {"mtime": "+1d"}, []),
        ("file.replace", ["@/l", "one", "1"], {"dry_run": True}, "--- \n+++ \n@@ -1,2 +1,2 @@\n-one\n+1\n two\n"),
    ],
)
def test_a_question_changes_nothing(call, tree, name, args, kwargs, answer):
    assert (call(name, *args, **kwargs), tree()) == (answer, START)


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "differences"),
    [
        ("file.append", ["@/l", "three"], {}, {"d/a.txt": b"one\ntwo\nthree\n"}),
        ("file.sed", ["@/l", "t(w)o", r"\1"], {"backup": False}, {"d/a.txt": b"one\nw\n"}),
        ("file.write", ["@/n", "a", 1], {}, {"n": b"a\n1\n"}),
        ("file.makedirs", ["@/x/y"], {}, {"x": None}),
        ("file.copy", ["@/l", "@/n"], {}, {"n": b"one\ntwo\n"}),
        ("file.move", ["@/l", "@/d"], {}, {"l": ..., "d/l": "-> d/a.txt"}),
        ("file.remove", ["@/l"], {}, {"l": ...}),
        ("file.find", ["@/d", "delete"], {"name": "*.log"}, {"d/big.log": ...}),
        ("ini.set_option", ["@/n", {"s": {"a": 1}}], {}, {"n": b"[s]\na = 1\n"}),
    ],
)
def test_a_change(call, tree, name, args, kwargs, differences):
    call(name, *args, **kwargs)
    assert tree() == {path: what for path, what in (START | differences).items() if what is not ...}


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "cause"),
    [
        ("file.copy", ["@/l", "@/d"], {}, "is a directory"),
        ("file.copy", ["@/d", "@/d/in"], {"recurse": True}, "inside"),
        ("file.symlink", ["x", "@/d/a.txt"], {"force": True}, "not a symlink"),
        ("file.find", ["@", "delete"], {"nmae": "*.log"}, "nmae"),
        ("file.chown", ["@/l", "no-such-user", ""], {}, "no-such-user"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(call, tree, name, args, kwargs, cause):
    before = tree(modes=True)
    assert cause in call(name, *args, **kwargs)
    assert tree(modes=True) == before
