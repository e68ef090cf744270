"""Where Salt has an answer, the expected text is what Salt 3008.4 renders."""

import pytest

from natron.errors import RenderError
from natron.testing import Sandbox


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("filters"))
    sandbox.set_pillar({})
    sandbox.write("pillar/sandbox.sls", "m: {z: 1, a: [2]}")
    sandbox.write("work/text", "abc\n")
    sandbox.write("work/binary", b"\0\xff")
    renderer = sandbox.context().renderer
    return lambda expression: renderer.render_template(f"{{{{ {expression} }}}}", variables={"work": str(sandbox.work)})


CASES = r"""
pillar.m => {'z': 1, 'a': [2]}
pillar.m | yaml => {z: 1, a: [2]}
{'z': 1, 'a': none} | yaml => {a: null, z: 1}
pillar.m | json => {"a": [2], "z": 1}
{'b': "é'", 'a': '<'} | tojson => {"b": "\u00e9\u0027", "a": "\u003c"}
['yes' | yaml, 5 | yaml, '' | yaml] | join(' ') => 'yes' 5 ''
{'b': 2} | dict_to_sls_yaml_params => - b: 2
{'r': {'a': '1', 'b': [1]}} | xml | replace('\n', '') => <?xml version="1.0" ?><r a="1"> <b>1</b></r>
'é\n"' | yaml_dquote => "\xE9\n\""
"it's" | yaml_squote => 'it''s'
['5' | yaml_encode, 5 | yaml_encode, none | yaml_encode] | join(' ') => "5" 5 null
(grains | json | load_json).id => sandbox
(grains | yaml | load_yaml).id => sandbox
grains | json_query('id') => sandbox
"a b'c" | quote => 'a b'"'"'c'
['abc' | regex_search('b'), 'abc' | regex_search('(b)(x)?'), 'abc' | regex_match('b')] => [('b',), ('b', None), None]
'Ab' | regex_replace('^(a)', '\\1x', ignorecase=True) => Axb
['abc' is match('a'), 'abc' is match('b'), [] is list, (1,) is list] => [True, False, True, False]
['TRUE', 'on', 2, -1, [1], {}, none] | map('to_bool') | list => [True, False, True, False, True, False, False]
['x', '1e3', '12'] | map('to_num') | list => ['x', 1000.0, 12]
['2G', '1.5 KiB', 'x'] | map('human_to_bytes') | list => [2147483648, 1536, 0]
'30MB' | human_to_bytes(handle_metric=True) => 30000000
['HTTPServerName' | to_snake_case, 'a_b_c' | to_camelcase] => ['http_server_name', 'aBC']
['ab' | check_whitelist_blacklist(['a*']), 'ab' | check_whitelist_blacklist(blacklist='a.')] => [True, False]
'Feb 3 2020' | strftime('%d/%m/%Y') => 03/02/2020
'now' | strftime('%Y') == None | strftime('%Y') => True
'tomorrow' | strftime('%j %H:%M') == 'today + 1 day' | strftime('%j 00:00') => True
'2 weeks ago' | strftime < 'last week' | strftime < 'yesterday' | strftime => True
'1600000000' | date_format('%Y-%m') => 2020-09
['| id | n |', '+--+', '| 1 | a |'] | mysql_to_dict('n') => {'a': {'id': 1, 'n': 'a'}}
[3, 1, 3, [1], [1]] | unique => [3, 1, [1]]
[[3, 1] | union([2, 1]), [3, 1] | intersect([1]), [3, 1] | symmetric_difference([1, 2])] => [[3, 1, 2], [1], [3, 2]]
[[1, none, [2, [3]]] | flatten, [[1, [2]]] | flatten(levels=1)] => [[1, 2, 3], [1, [2]]]
[['b', 'A', 'C'] | max, [1, 2] | avg, 'x' | sequence] => ['b', 1.5, ['x']]
[1, 2] | compare_lists([2, 3]) => {'new': [3], 'old': [1]}
{'a': 1, 'b': 2} | compare_dicts({'a': 1}) => {'b': {'old': 2, 'new': ''}}
[1, 2] | zip_longest([3], fillvalue=0) | list => [(1, 3), (2, 0)]
{'a': 1} | to_entries | from_entries => {'a': 1}
{} | set_dict_key_value('a:b', 1) | append_dict_key_value('a:l', 2) => {'a': {'b': 1, 'l': [2]}}
{'a': {'b': [5]}} | traverse('a:b:0') => 5
'a,b' | method_call('split', ',') => ['a', 'b']
'a' | md5 => 0cc175b9c0f1b6a831c399e269772661
['a' | base64_encode, '/w==' | base64_decode] => ['YQ==', b'\xff']
'' | hmac('', 'thNnmggU2ex3L5XXeMNfxf8Wl8STcVZTxscSFEKSxa0=') => True
range(20) | list | random_sample(4, seed='x') => [13, 8, 3, 1]
['192.0.2.1/24' | is_ip, '8.8.8.8' | is_ip('private'), '::1' | is_ipv4] => [True, False, False]
['x', '2001:DB8::0001', '1.2.3.4/255.255.0.0'] | ipaddr => ['1.2.3.4/16', '2001:db8::1']
['192.0.2.1/30' | network_hosts, '192.0.2.0/28' | network_size] => [['192.0.2.1', '192.0.2.2'], 16]
['::1', '1.2.3.4', 5] | ipwrap => ['[::1]', '1.2.3.4', 5]
{'e': ['10.0.0.1', '1.1.1.1']} | filter_by_networks(['10.0.0.0/8']) => {'e': ['10.0.0.1']}
['00:11:22:33:44:55' | mac_str_to_bytes | length, '127.0.0.1' | dns_check(1)] => [6, '127.0.0.1']
'/a' | path_join('/b', '../c') => /a/c
work | path_join('text') | file_hashsum('md5') => 0bee89b07a248e27c83fc3d5951213c1
work | list_files | map('is_bin_file') | list => [False, True, False]
[ifelse('web*', 1, 'sand*', 2, 3), ifelse(false, 1, 3)] => [2, 3]
[salt['no.pe'] is defined, salt.no.pe is defined, 'slsutil.merge' in salt] => [False, False, True]
[salt.random.rand_int(1, 1000, seed='x'), salt.random.seed(1000, 5)] => [646, 637]
[salt.no is defined, salt.no is undefined, salt.test is defined, not salt.no] => [False, True, True, True]
[['root', 'bob'] | difference('root'), ['root', 'bob'] | intersect('root')] => [['bob'], ['root']]
salt.random.get_str(4, chars='a') => aaaa
salt.hashutil.base64_encodefile(work ~ '/text') | trim => YWJjCg==
salt.hashutil.github_signature('', '', 'sha1=fbdb1d1b18aa6c08324b7d64b71fb76370690e1d') => True
salt.slsutil.merge(pillar.m, {'c': 1}) | yaml => {z: 1, a: [2], c: 1}
salt.slsutil.merge_all([{'a': {'x': 1}}, {'a': {'y': 1}}]) => {'a': {'x': 1, 'y': 1}}
salt.slsutil.banner(9, title='T', text='x').split('\n')[1:5] => ['#       #', '#   T   #', '#       #', '# x     #']
salt.defaults.update({'n': {'l': [2]}}, {'l': [1], 'e': 1}) => {'n': {'l': [1, 2], 'e': 1}}
"""


@pytest.mark.parametrize(("expression", "expected"), [line.split(" => ") for line in CASES.strip().splitlines()])
def test_expression(render, expression, expected):
    assert render(expression) == expected


@pytest.mark.parametrize("value", ["pillar.get('unset')", "pillar.m", "[1]"])
@pytest.mark.parametrize("name", ["indent", "base64_encode", "sha256", "uuid", "regex_escape", "path_join"])
def test_a_text_filter_refuses_what_is_not_text(render, name, value):
    with pytest.raises(RenderError, match="Expected text"):
        render(f"{value} | {name}")
