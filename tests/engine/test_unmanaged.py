from natron.engine.unmanaged import managed_by, no_longer_managed


def left(sandbox, before, after):
    def managed(states):
        lows = [
            dict(zip(("state", "fun"), fun.split("."), strict=True), name=name, **more) for fun, name, more in states
        ]
        return managed_by(sandbox.context(), lows)

    return [(each.resource.kind, each.resource.name) for each in no_longer_managed(managed(before), managed(after))]


def test_what_no_later_state_manages_is_named_once(sandbox):
    before = [("user.present", "bob", {}), ("pkg.installed", "tools", {"pkgs": ["jq", "vim"]}), ("cmd.run", "true", {})]
    before += [("file.managed", "/etc/a", {}), ("file.append", "/etc/a", {}), ("file.absent", "/etc/gone", {})]
    expected = [("user", "bob"), ("package", "jq"), ("file", "/etc/a")]
    assert left(sandbox, before, [("pkg.latest", "vim", {})]) == expected


def test_what_is_removed_or_taken_over_is_not_left_behind(sandbox):
    paths = ("/etc/a", "/etc/b", "/old/c", "/clean/d", "/spared/e", "/needed")
    before = [("user.present", "bob", {}), *(("file.managed", path, {}) for path in paths)]
    after = [("user.absent", "bob", {}), ("file.absent", "/etc/a", {}), ("file.symlink", "/etc//b", {"target": "/x"})]
    after += [
        ("file.absent", "/old", {}),
        ("file.directory", "/clean", {"clean": True}),
        ("file.exists", "/needed", {}),
    ]
    after += [("file.directory", "/spared", {"clean": True, "exclude_pat": "e"})]
    assert left(sandbox, before, after) == [("file", "/spared/e"), ("file", "/needed")]


def test_a_file_that_leaves_a_copied_folder_is_left_behind(sandbox):
    for path in ("old/a", "old/b", "new/a"):
        sandbox.write(f"states/{path}", "text")
    before, after = ([("file.recurse", "/srv", {"source": f"salt://{name}"})] for name in ("old", "new"))
    assert left(sandbox, before, after) == [("file", "/srv/b")]
