import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from natron.data.yamlio import load_yaml
from natron.review.numbers import misread_numbers

WRONG = """\
a: {pkg.installed: [version: 1.10]} #! misread-number
b:
  pkg.installed:
    - pkgs:
      - vim
      - php: 8.10 #! misread-number
c: {git.latest: [name: 'https://example.org/r', target: /r, rev: 0123456]} #! misread-number
d: {user.present: [fullname: 1_000]} #! misread-number
/e: {file.managed: [contents: 3.10]} #! misread-number
/f: {file.serialize: [dataset: {ports: [2222:22]}]} #! misread-number
g:
  pkg.installed:
    - version: {{ '2.20' }} #! misread-number
g2: {git.cloned: [target: /g, names: [1.10]]} #! misread-number
h: {cron.present: [minute: 75]} #! invalid-argument
i: {cron.present: [hour: '1,20-24']} #! invalid-argument
j: {cron.present: [daymonth: 0]} #! invalid-argument
k: {cron.present: [month: smarch]} #! invalid-argument
l: {cron.present: [minute: '*/0']} #! invalid-argument
m: {cron.present: [special: daily]} #! invalid-argument
n1: {cron.present: [hour: 'random:20:30']} #! invalid-argument
o:
  schedule.present:
    - function: state.apply
    - cron: '75 * * * *' #! invalid-argument
p: {schedule.present: [function: test.ping, when: '25:00']} #! invalid-argument
q: {schedule.present: [function: test.pong, hours: 1]} #! unknown-function
/r: {file.managed: [source: salt://a.conf.j2]} #! unrendered-template
s: {cmd.script: [source: salt://a.conf.j2]} #! unrendered-template
salt://a.conf.j2: {cron.file: []} #! unrendered-template
"""
RIGHT = """\
a: {pkg.installed: [version: '1.10']}
b: {pkg.installed: [version: 1.1]}
c: {pkg.installed: [version: !!str 1.10]}
replaced: {pkg.installed: [version: 1.10]}
extend: {replaced: {pkg: [version: '1.10']}}
/d: {file.managed: [mode: 0644, dir_mode: 0755, contents: "version: 1.10"]}
/e: {file.serialize: [dataset: {ratio: 0.50, mode: 0600}]}
f: {cmd.run: [timeout: 1.50, umask: 022]}
g: {cron.present: [minute: 05, hour: '*/2,1-23/3', daymonth: random, month: JAN-mar, dayweek: 7]}
h: {cron.present: [special: '@reboot']}
i: {cron.present: [minute: '0~30', hour: 'random:1:5']}
j: {schedule.present: [function: state.apply, cron: '*/5 * * * *', splay: 10]}
/k: {file.managed: [source: salt://a.conf.j2, template: jinja]}
/l.j2: {file.managed: [source: salt://a.conf.j2]}
/m: {file.managed: [source: salt://a.conf.j2, template: null]}
/n: {file.managed: [source: salt://plain.j2]}
"""


@pytest.fixture(autouse=True)
def templates(sandbox):
    sandbox.write("states/a.conf.j2", "{{ grains.id }}\n")
    sandbox.write("states/plain.j2", "text\n")


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_each_wrong_value_is_an_error_on_its_line(sandbox, check, marked, saved):
    sandbox.write("states/site.sls", "").write_bytes(saved(WRONG).encode())
    assert check().found("error") == marked("states/site.sls", WRONG)


def test_their_right_neighbours_pass(sandbox, check):
    sandbox.write("states/site.sls", RIGHT)
    assert check().found() == []


def test_numbers_and_jobs_in_data_files(sandbox, check):
    sandbox.write("pillar/top.sls", "base: {'*': [data]}")
    jobs = "schedule:\n  good: {function: test.ping, hours: 1}\n  bad: {function: test.ping, cron: '0 25 * * *'}"
    sandbox.write("pillar/data.sls", f"ratio: 0.50\nphp_version: 8.10\npassword: 0123456\n{jobs}")
    sandbox.write("states/defaults.yaml", "mode: 0644\napp:\n  release: 20.10\n")
    sandbox.write("states/site.sls", "{% import_yaml 'defaults.yaml' as defaults %}")
    said = check()
    assert said.found() == [
        ("misread-number", "pillar/data.sls:2"),
        ("misread-number", "pillar/data.sls:3"),
        ("invalid-schedule", "pillar/data.sls:6"),
        ("misread-number", "states/defaults.yaml:3"),
    ]
    assert "123456" not in said.out


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.from_regex(r"[-+]?[0-9]{0,3}[.:_xb]?[0-9]{1,3}(e\+1|\.)?", fullmatch=True))
def test_a_number_is_reported_exactly_if_it_prints_differently(written):
    text = f"key: {written}\n"
    is_changed = str(load_yaml(text)["key"]) != written
    assert [each.written for each in misread_numbers(text)] == [written] * is_changed


def test_an_encrypted_value_may_stand_inside_a_longer_one(sandbox, check):
    sandbox.write("pillar/top.sls", "base: {'*': [secret]}")
    message = "  -----BEGIN PGP MESSAGE-----\n\n  hQEMA\n  -----END PGP MESSAGE-----\n"
    sandbox.write("pillar/secret.sls", f"#!yaml|gpg\npw: |\n{message}")
    sandbox.write("states/site.sls", "a:\n  cmd.run:\n    - name: pw={{ pillar.pw }} login\n")
    assert check().found() == []


def test_a_top_file_keyed_by_saltenv_is_checked_for_each_environment(sandbox, check, tmp_path):
    for env in ("base", "dev"):
        sandbox.write(f"{env}/top.sls", "{{ saltenv }}:\n  '*': [web]\n")
        web = sandbox.write(f"{env}/web.sls", f"/etc/web: {{file.managed: [contents: {env}]}}")
    sandbox.configure(file_roots={env: [str(web.parents[1] / env)] for env in ("base", "dev")})
    said = check()
    assert (said.found(), len(said.data["minions"])) == ([], 1)
    web.write_text("a: {test.nop: [require: [nothing]]}")
    assert check().found("error") == [("dangling-requisite", "dev/web.sls:1")]
