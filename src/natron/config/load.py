"""Turns a folder of Salt's config files into checked settings."""

from __future__ import annotations

import os
from typing import Any

from natron.config import places, table
from natron.config.files import Layer, read_layer
from natron.config.settings import Config, Role
from natron.config.values import normalise
from natron.data.spelling import one_slip_apart
from natron.errors import ConfigError

DEFAULT_FOLDER = os.path.join(places.ETC, "natron")
HELD_UNTIL_HANDOVER = ("schedule", "reactor", "engines", "beacons", "startup_states")
"""Inherited settings that act on their own. While Salt still runs, two agents would converge one host."""

_NEVER_INHERITED = {*places.PLACE_KEYS, *places.PLACE_KEYS_OF_API, "inherit", "handover"} - {"extension_modules"}
_SPM_ROOTS = {"file_roots": "/srv/spm/salt", "pillar_roots": "/srv/spm/pillar"}
"""Salt's default roots also hold these, where its package manager installs formulas."""
_SHORTEST_SUGGESTION = 6


def load_config(role: Role, config_dir: str | None, overrides: dict[str, Any] | None = None) -> Config:
    """The settings of a role. `overrides` win over the files, as flags do; a proxy's must hold its `id`."""
    path = _main_file(role, config_dir)
    given = Layer()
    given.values = dict(overrides or {})
    layer = read_layer(path, _drop_ins(role, given))
    if inherit := given.values.get("inherit") or layer.values.get("inherit"):
        layer = _over_inherited(layer, str(inherit), role, given)
    else:  # This may be the very config that Salt ran on.
        _note_salts_places(layer, ("cachedir", "pki_dir") if role == "master" else ("pki_dir",))
    for key in given.values:
        layer.files.pop(key, None)
    layer.values |= given.values

    values = table.defaults(role)
    if places.ON_FREEBSD:
        values["file_roots"] = {"base": [f"{places.ETC}/salt/states"]}
        values["pillar_roots"] = {"base": [f"{places.ETC}/salt/pillar"]}
    for key, folder in _SPM_ROOTS.items():
        if os.path.isdir(folder):
            values[key] = {"base": [*values[key]["base"], folder]}
    values["__cli"] = f"salt-{role}"  # Formulas read it to tell how they are being run.
    values |= _checked(layer, role)
    config = _completed(values, role, path)
    config.warnings = layer.warnings
    return config


def _main_file(role: Role, config_dir: str | None) -> str:
    folder = config_dir or os.environ.get("NATRON_CONFIG_DIR") or os.environ.get("SALT_CONFIG_DIR")
    if not folder:
        named = os.environ.get(f"SALT_{role.upper()}_CONFIG")
        if named and not os.path.isfile(named):
            raise ConfigError(f"SALT_{role.upper()}_CONFIG names {named}, which is not a file")
        return os.path.abspath(named or os.path.join(DEFAULT_FOLDER, role))
    folder = os.path.abspath(os.path.expanduser(folder))
    if not os.path.isdir(folder):
        problem = "is not a folder" if os.path.exists(folder) else "does not exist"
        raise ConfigError(f"The config folder {folder} {problem}", hint=f"Give -c the folder that holds '{role}'")
    return os.path.join(folder, role)


def _drop_ins(role: Role, given: Layer) -> list[str]:
    if role == "proxy" and given.values.get("id"):
        import glob

        return ["proxy.d/*.conf", f"proxy.d/{glob.escape(str(given.values['id']))}/*.conf"]
    return [f"{role}.d/*.conf"]


def _note_salts_places(layer: Layer, keys: tuple[str, ...]) -> None:
    for key in keys:
        if layer.values.get(key) and isinstance(layer.values[key], str):
            layer.values.setdefault(f"salt_{key}", layer.values[key])


def _over_inherited(own: Layer, folder: str, role: Role, given: Layer) -> Layer:
    if not os.path.isabs(folder) or not os.path.isdir(folder):
        raise ConfigError(
            f"'inherit' must be the absolute path of a folder, and {folder} is not",
            position=own.position("inherit"),
            hint=f"Name Salt's config folder, such as {places.ETC}/salt, or remove the setting",
        )
    layer = read_layer(os.path.join(folder, role), _drop_ins(role, given))
    _note_salts_places(layer, ("cachedir", "pki_dir"))
    for key in _NEVER_INHERITED:
        layer.values.pop(key, None)
    handover = given.values.get("handover", own.values.get("handover"))
    if handover is not None:
        handover = _value(own, "handover", handover, "bool")
    if not handover:
        held = [key for key in HELD_UNTIL_HANDOVER if layer.values.pop(key, None) and key not in own.values]
        layer.values["held_until_handover"] = held
    layer.replace(own)
    return layer


def _checked(layer: Layer, role: Role) -> dict[str, Any]:
    checked = {}
    for name, value in layer.values.items():
        key = table.find(name, role)
        if key is None:
            _warn_of_near_miss(layer, name)
        elif value is None:
            continue
        elif key.status == "supported":
            value = _value(layer, name, value, key.type)
        elif key.status == "refused" and key.applies_to(role) and (value or None) != (key.default_value() or None):
            raise ConfigError(
                f"'{name}' is not supported: {key.note}",
                position=layer.position(name),
                hint=f"Remove it. If it is inherited, set '{name}: null' in Natron's own file",
            )
        checked[name] = value
    return checked


def _value(layer: Layer, name: str, value: Any, kind: str) -> Any:
    try:
        return normalise(value, kind)
    except ValueError as error:
        secret = any(word in name for word in ("pass", "secret", "token", "key", "url"))
        containers: dict[type, str] = {dict: "a mapping", list: "a list"}
        shown = containers.get(type(value)) or ("what is given" if secret else repr(value))
        raise ConfigError(
            f"'{name}' must be {error}, not {shown}",
            position=layer.position(name),
            hint="Correct the value, or remove the setting to use the default",
        ) from None


def _warn_of_near_miss(layer: Layer, name: str) -> None:
    if name in layer.files and (hint := near_miss(name)):
        layer.warnings.append(f"{layer.position(name)}: '{name}' is not a setting. {hint}")


def near_miss(name: str) -> str | None:
    """A hint, if a key is a slip for a setting. Other unknown keys are the user's own, read with `config.get`."""
    spelling = name.lower().replace("-", "_")
    long = (known for known in table.names() if len(known) >= _SHORTEST_SUGGESTION)  # Short ones are close by chance.
    close = [known for known in long if one_slip_apart(spelling, known)]
    return f"Did you mean '{min(close)}'?" if close and "." not in name else None


def _own_account() -> str | None:
    import pwd

    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return None


def _completed(values: dict[str, Any], role: Role, path: str) -> Config:
    """Add what follows from other settings: the id, the places and Salt's aliases."""
    folder = os.path.dirname(path)
    root = values.get("root_dir") or "/"
    if root == "/" and role == "minion" and values.get("file_client") == "local":
        root = places.personal_root() or root
    values["root_dir"] = os.path.abspath(os.path.expanduser(root))
    if role == "proxy":
        values["id"] = values.get("id") or "proxy"
    paths = places.locate(role, folder, values)
    if role == "master":
        values["id"] = values.get("id") or f"{os.uname().nodename}_master"
        values["api_logfile"] = places.file_place(values, "api_logfile", "/var/log/natron/api")
        values["api_pidfile"] = places.file_place(values, "api_pidfile", "/var/run/natron/api.pid")
    else:
        if not values.get("id"):
            from natron.config.identity import minion_id

            values["id"] = minion_id(values, paths)
        if (domain := values.get("append_domain")) and not values["id"].endswith(f".{domain}"):
            values["id"] = f"{values['id'].rstrip('.')}.{domain}"
    values["user"] = values.get("user") or _own_account()  # Templates read it, to own files and to find a home.
    values["saltenv"] = values.get("saltenv") or values.get("environment")
    values |= {
        "__role": "master" if role == "master" else "minion",
        "conf_file": path,
        "config_dir": folder,
        "pki_dir": paths.pki,
        "cachedir": paths.cache,
        "state_dir": paths.state,
        "sock_dir": os.path.dirname(paths.socket),
        "extension_modules": paths.extmods,
        "extension_modules_dirs": places.users_modules(values),
        "log_file": paths.log,
        "pidfile": paths.pid,
    }
    return Config(values, role, paths)
