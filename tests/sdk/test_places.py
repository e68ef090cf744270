import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from natron.errors import NatronError
from natron.sdk.places import KINDS, Place, resolve_in
from natron.sdk.registry import REGISTRIES

LINKS = {"absolute": "/etc", "up": "../../..", "etc/beside": "../absolute/passwd", "loop": "/loop"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image").resolve()
    (folder / "etc").mkdir()
    for link, target in LINKS.items():
        (folder / link).symlink_to(target)
    return str(folder)


@given(st.lists(st.sampled_from(["absolute", "up", "etc", "beside", "..", ".", "", "new"]), max_size=6))
def test_no_path_leads_out_of_its_root(folder, parts):
    path = resolve_in(folder, "/".join(["", *parts]))
    assert path == os.path.realpath(path) and f"{path}/".startswith(f"{folder}/")


def test_links_are_followed_as_in_a_chroot(folder):
    assert resolve_in(folder, "/up/absolute/beside") == f"{folder}/etc/passwd"
    assert resolve_in(folder, "/up/absolute/beside", follow=False) == f"{folder}/etc/beside"
    with pytest.raises(NatronError, match="too many links"):
        resolve_in(folder, "/loop")


@pytest.mark.parametrize("kind", ["states", "modules"])
def test_no_place_is_taken_for_an_unknown_argument(kind):
    """A state would only warn of that, and a function with `**kwargs` would not notice. Both would act on the host."""
    registry = REGISTRIES[kind]
    for family in ("pkg", "pkgrepo", "service", "user", "group", "shadow"):
        for signature in (registry.find(name).signature for name in registry.names(family)):
            if kind == "states" or signature.takes_more_kwargs:
                assert set(KINDS) <= set(signature.parameters), signature.name


@pytest.mark.parametrize(
    ("family", "state"), [("pkg", "pkg.removed"), ("service", "service.dead"), ("shadow", "user.absent")]
)
def test_a_users_own_provider_refuses_another_place(sandbox, family, state):
    sandbox.write(f"states/_modules/{family}.py", "def install(name): pass\n")
    sandbox.call("saltutil.sync_modules")
    result = sandbox.state(state, "nonesuch", root=str(sandbox.work))
    assert result["result"] is False and f"the module that replaces {family}" in result["comment"]


@pytest.mark.parametrize("root", [None, "", "None", "/", "/etc/.."])
def test_a_root_that_is_this_system_is_no_other_place(sandbox, root):
    assert sandbox.call("user.info", "root", root=root)["uid"] == 0 and not Place.of({"root": root})
