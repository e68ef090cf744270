"""The arguments that every state takes, which are the engine's to obey."""

ORDERING = ("require", "watch", "onchanges", "onfail")
WAITING = frozenset({*ORDERING, *(f"{kind}_any" for kind in ORDERING), "onfail_all"})
"""Requisites whose targets run first."""
DIRECT = WAITING | {"prereq", "listen"}
INVERSE = {f"{kind}_in": kind for kind in (*ORDERING, "prereq", "listen", "use")}
REQUISITES = DIRECT | {"use", *INVERSE}
REACTING = frozenset({"cmd", "docker_container", "module", "mount", "pkg", "service", "test"})
"""The families that have a `mod_watch` in Salt. For any other it lists and orders a `watch` as a `require`."""
GUARDS = frozenset({"onlyif", "unless", "creates"})
RELOADS = frozenset({"reload_modules", "force_reload_modules", "reload_grains", "reload_pillar"})

IDENTITY = frozenset({"state", "fun", "__id__", "__sls__", "__env__", "__sls_included_from__", "order"})
INTERNAL = IDENTITY | REQUISITES | {"__orchestration_jid__", "onfail_stop"}
"""Never passed to a state function."""
OPTIONS = GUARDS | RELOADS
OPTIONS |= {"check_cmd", "cmd_opts_exclude", "retry", "failhard", "parallel", "fire_event", "aggregate", "no_log"}
OPTIONS |= {"runas", "runas_password", "umask", "saltenv", "test"}
"""Passed only to a state function that names them."""
GUARD_SETTINGS = ("cwd", "runas", "env", "prepend_path", "umask", "timeout", "success_retcodes", "shell")
"""Arguments of a state that also shape the commands of its `onlyif`, `unless` and `check_cmd`."""

SUB_STATES = "sub_state_run"
"""In a state's result, the results of the work that it handed to another system."""
TAG_KEYS = ("state", "__id__", "name", "fun")
"""The keys of low data that make up a result's key."""
