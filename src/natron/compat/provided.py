"""The parts of Salt's library that users' modules may import."""

from __future__ import annotations

PROVIDED: dict[str, tuple[str, str]] = {
    "salt.cache": ("cache", "Cache factory=Cache"),
    "salt.client": ("clients", "Caller LocalClient get_local_client=LocalClient"),
    "salt.config": ("runtime", "DEFAULT_HASH_TYPE master_config client_config=master_config minion_config"),
    "salt.crypt": ("signing", "sign_message verify_signature"),
    "salt.defaults": ("constants", "DEFAULT_TARGET_DELIM NOT_SET"),
    "salt.defaults.exitcodes": ("constants", "EX_OK EX_GENERIC EX_STATE_COMPILER_ERROR=EX_GENERIC EX_STATE_FAILURE"),
    "salt.exceptions": (
        ".exceptions",
        "SaltException CommandExecutionError CommandNotFoundError SaltInvocationError ArgumentValueError CheckError "
        "SaltRenderError TemplateError=SaltRenderError SaltConfigurationError InvalidConfigError MinionError "
        "SaltClientError SaltMasterError SaltRunnerError SaltCacheError SaltReqTimeoutError AuthenticationError "
        "AuthorizationError FileLockError PkgParseError TimedProcTimeoutError TimeoutError=SaltTimeoutError "
        "SaltSystemExit NotImplemented=SaltNotImplemented get_error_message",
    ),
    "salt.loader": ("runtime", "minion_mods utils states runner returners serializers grains matchers"),
    "salt.payload": ("formats", "dumps=pack loads=unpack"),
    "salt.pillar.sql_base": ("sql", "SqlBaseExtPillar"),
    "salt.returners": ("runtime", "get_returner_options"),
    "salt.runner": ("clients", "RunnerClient Runner=RunnerClient"),
    "salt.serializers": (".exceptions", "SerializationError=SaltRenderError DeserializationError=SaltRenderError"),
    "salt.state": ("constants", "STATE_INTERNAL_KEYWORDS"),
    "salt.utils.args": (
        "calls",
        "clean_kwargs invalid_kwargs get_function_argspec shlex_split split_input yamlify_arg",
    ),
    "salt.utils.atomicfile": ("files", "atomic_open safe_atomic_write"),
    "salt.utils.beacons": ("data", "list_to_dict remove_hidden_options"),
    "salt.utils.context": ("calls", "func_globals_inject"),
    "salt.utils.data": (
        "data",
        "traverse_dict traverse_dict_and_list=traverse_dict subdict_match compare_dicts compare_lists decode "
        "decode_dict=decode decode_list=decode encode is_true is_list is_iter is_dictlist repack_dictlist exactly_n "
        "exactly_one stringify sorted_ignorecase",
    ),
    "salt.utils.decorators": ("calls", "depends memoize"),
    "salt.utils.decorators.path": ("calls", "which=needs_program which_bin=needs_any_program"),
    "salt.utils.dictdiffer": ("differ", "DictDiffer diff=DictDiffer recursive_diff=RecursiveDiffer deep_diff"),
    "salt.utils.dictupdate": (
        "data",
        "update merge merge_recurse merge_overwrite set_dict_key_value update_dict_key_value append_dict_key_value "
        "extend_dict_key_value",
    ),
    "salt.utils.event": (
        "events",
        "get_event=Events get_master_event=Events MasterEvent=Events SaltEvent=Events tagify",
    ),
    "salt.utils.files": (
        "files",
        "fopen flopen mkstemp safe_rm remove rm_rf rename copyfile set_umask is_binary is_text is_empty "
        "normalize_mode TEMPFILE_PREFIX",
    ),
    "salt.utils.functools": ("calls", "alias_function namespaced_function"),
    "salt.utils.hashutils": (
        "text",
        "md5_digest sha1_digest sha256_digest sha512_digest get_hash base64_b64encode base64_b64decode",
    ),
    "salt.utils.http": ("runtime", "query=http_query"),
    "salt.utils.immutabletypes": ("data", "freeze"),
    "salt.utils.itertools": ("text", "split"),
    "salt.utils.jid": (
        "jobs",
        "gen_jid is_jid jid_to_time format_job_instance format_jid_instance format_jid_instance_ext",
    ),
    "salt.utils.job": ("jobs", "get_keep_jobs_seconds"),
    "salt.utils.json": ("formats", "loads=json_loads load=json_load dumps=json_dumps dump=json_dump find_json"),
    "salt.utils.master": ("clients", "MasterPillarUtil"),
    "salt.utils.minions": ("clients", "CkMinions get_minion_data"),
    "salt.utils.network": ("system", "is_ip is_ipv4 is_ipv6 ip_addrs ip_addrs6 interfaces get_fqhostname"),
    "salt.utils.odict": ("data", "OrderedDict"),
    "salt.utils.path": ("system", "which which_bin join islink readlink os_walk"),
    "salt.utils.platform": (
        "system",
        "is_linux is_freebsd is_openbsd is_netbsd is_darwin is_proxy is_windows=never is_sunos=never is_aix=never "
        "is_smartos=never is_junos=never",
    ),
    "salt.utils.sdb": ("runtime", "sdb_get sdb_set"),
    "salt.utils.state": ("runtime", "gen_tag"),
    "salt.utils.stringutils": (
        "text",
        "to_str to_unicode=to_str to_bytes to_num to_bool is_quoted dequote is_hex expr_match get_diff human_to_bytes",
    ),
    "salt.utils.user": ("system", "get_user get_uid get_gid get_group_list"),
    "salt.utils.versions": (
        "versions",
        "LooseVersion Version compare version_cmp warn_until warn_until_date=warn_until",
    ),
    "salt.utils.yaml": ("formats", "safe_load load=safe_load safe_dump dump=safe_dump YAMLError"),
    "salt.version": ("constants", "__version__=VERSION __version_info__=VERSION_INFO"),
    "salt.wheel": ("clients", "WheelClient Wheel=WheelClient"),
}
"""Each module's file, from `shims`, and its names. `a=b` offers the shim's `b` as `a`."""

ALIASES = {"salt.ext.six": "six", "salt.ext.ipaddress": "ipaddress", "salt._compat.ipaddress": "ipaddress"}
FORMATS = ("json", "yaml", "toml", "tomlmod", "msgpack", "configparser", "python", "plist", "keyvalue")
"""The modules of `salt.serializers`."""
