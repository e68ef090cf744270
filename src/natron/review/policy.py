"""What a template may use during a check. Anything that is not named here is withheld."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from natron.sdk.registry import Plugin

_DATA_FAMILIES = "config cp defaults grains hashutil match netaddress pillar random salt_version sdb slsutil sys test"
MACHINE_FAMILIES = frozenset({"cmd", "file", "group", "ini", "network", "user"})
"""Their answers describe the machine that checks, which may not be the one that the tree is for."""
_FAMILIES = MACHINE_FAMILIES | {*_DATA_FAMILIES.split()}
_RENDERING = ("slsutil.renderer", "jinja.load_map", "jinja.import_yaml", "jinja.import_json", "cp.cache_file")
"""Not read-only elsewhere, since they render any template or fill the cache. Here that rendering is guarded too."""
_RESOLVING = ("network.fqdns", "network.get_fqdn")
_FETCHING = ("cp.", "file.", "slsutil.renderer")
_REMOTE = re.compile(r"\s*(?!salt://|file://)[a-z][\w+.-]*://", re.I)

PARSERS = ("yaml", "yamlex", "json", "toml")
DECRYPTERS = ("gpg", "nacl")
RENDERERS = ("jinja", "stateconf", *PARSERS, *DECRYPTERS)
"""The others run the file's own Python."""
EXTERNAL_PILLARS = ("file_tree", "git", "gpg", "nacl", "nodegroups", "stack")
"""These only read files, through the guarded renderer."""

_FILTERS = """
    append_dict_key_value avg base64_decode base64_encode check_whitelist_blacklist combinations
    combinations_with_replacement compare_dicts compare_lists compress contains_whitespace date_format
    dict_to_sls_yaml_params difference exactly_n_true exactly_one_true extend_dict_key_value file_hashsum
    filter_by_networks flatten from_entries gen_mac get_uid hmac hmac_compute human_to_bytes indent intersect ip_host
    ipaddr ipv4 ipv6 ipwrap is_bin_file is_empty is_hex is_ip is_ipv4 is_ipv6 is_iter is_list is_text_file json
    json_decode_dict json_decode_list json_encode_dict json_encode_list json_query list_files mac_str_to_bytes max md5
    min mysql_to_dict network_hosts network_size path_join permutations product python quote rand_str random_hash
    random_sample random_shuffle random_str regex_escape regex_match regex_replace regex_search sequence
    set_dict_key_value sha1 sha256 sha512 skip sorted_ignorecase str_to_num strftime substring_in_list
    symmetric_difference to_bool to_bytes to_camelcase to_entries to_num to_snake_case tojson traverse union unique
    update_dict_key_value uuid which xml yaml yaml_dquote yaml_encode yaml_squote zip zip_longest
"""
FILTERS = frozenset(_FILTERS.split())
"""Of Salt's filters. Jinja's own only compute."""


def may_call(plugin: Plugin, arguments: Iterable[Any]) -> bool:
    name = plugin.name
    if name.startswith(_FETCHING) and any(map(_is_remote, arguments)):
        return False
    is_reader = plugin.read_only and name.partition(".")[0] in _FAMILIES and name not in _RESOLVING
    return is_reader or name in _RENDERING


def _is_remote(value: Any) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple | set):
        return any(map(_is_remote, value))
    return _REMOTE.match(str(value)) is not None
