"""Real netmiko sessions, and what becomes of them when a device misbehaves."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from natron.devices import terminal
from natron.devices.faults import DeviceError
from natron.devices.logins import LONGEST_PAUSE, LoginGate, login_backoff
from natron.errors import ArgumentError, CommandError
from tests.support.master import until
from tests.support.routers import PASSWORD
from tests.support.sshd import running_sshd


def echo(proxy, word, **options):
    return proxy.call("netmiko.send_command", f"echo {word}", **options)


def test_one_session_serves_commands_and_configuration(router, new_proxy):
    proxy = new_proxy(router.netmiko())
    assert echo(proxy, "one") == "r1 says one"
    proxy.write("states/ntp.j2", b"\xef\xbb\xbfntp server {{ address }}\r\n\r\nlogging host {{ grains.id }}")
    proxy.call("netmiko.send_config", "salt://ntp.j2", context={"address": "192.0.2.1"})
    assert "\nntp server 192.0.2.1\nlogging host r1\n" in router.running
    proxy.call("netmiko.enter_config_mode")
    assert proxy.call("netmiko.call", "find_prompt") == "r1(config)#"
    assert "Invalid" in echo(proxy, "in the wrong mode")
    proxy.call("netmiko.exit_config_mode")
    calls = [{"name": "check_config_mode"}, {"name": "send_command", "args": ["echo two"]}]
    assert proxy.call("netmiko.multi_call", *calls) == [False, "r1 says two"]
    assert proxy.call("test.ping") is True
    assert router.logins == [True]


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "message"),
    [
        ("netmiko.send_command", ["echo x"], {"host": "elsewhere"}, "'host' cannot be given"),
        ("netmiko.send_config", [], {"config_commands": ["ntp server x"], "test": True}, "no dry run"),
        ("netmiko.send_config", [], {}, "Give either commands"),
        ("netmiko.multi_call", ["find_prompt"], {}, "must be a mapping"),
        ("netmiko.get_connection", [], {}, "only a module"),
        ("net.facts", [], {}, "not a NAPALM proxy"),
    ],
)
def test_a_wrong_call_never_reaches_the_device(router, new_proxy, function, args, kwargs, message):
    with pytest.raises((ArgumentError, CommandError), match=message):
        new_proxy(router.netmiko()).call(function, *args, **kwargs)
    assert not router.logins


def test_a_server_logs_in_with_its_netmiko_settings(router, sandbox):
    sandbox.set_pillar({"netmiko": router.netmiko(password="stale")})
    assert sandbox.call("netmiko.send_command", "echo hello", password=PASSWORD) == "r1 says hello"
    until(lambda: not router.connections)


def test_an_on_demand_session_closes_after_each_call(router, new_proxy):
    proxy = new_proxy(router.netmiko(always_alive=False))
    for word in ("one", "two"):
        assert echo(proxy, word) == f"r1 says {word}"
        until(lambda: not router.connections)
    assert (router.logins, proxy.device.state) == ([True, True], "idle")


def test_a_refused_login_is_tried_once_until_something_changes(router, new_proxy):
    proxy = new_proxy(router.netmiko(password="mistyped"))
    for _ in range(3):
        with pytest.raises(DeviceError, match="Authentication to r1 failed") as refusal:
            echo(proxy, "x")
        proxy.device.tend(proxy.context())
        proxy.device.configure(router.netmiko(password="mistyped"))
    assert "mistyped" not in str(refusal.value)
    assert (router.logins, proxy.call("device.status")["state"]) == ([False], "refused")

    router.password = "mistyped"
    assert proxy.call("device.retry") is True
    assert echo(proxy, "x") == "r1 says x"


def test_an_unreachable_device_backs_off(router, new_proxy):
    router.reachable = False
    proxy = new_proxy(router.netmiko())
    with pytest.raises(DeviceError, match="Cannot log in to r1"):
        echo(proxy, "x")
    assert proxy.call("device.status")["next_retry"]
    router.reachable = True
    proxy.device.retry_at += 600
    with pytest.raises(DeviceError, match="The next try is in"):
        echo(proxy, "x")
    assert not router.logins
    proxy.device.retry_at -= 1200
    proxy.device.tend(proxy.context())
    assert proxy.device.state == "up"


def test_pauses_grow_to_a_bound_and_differ():
    def pause_after(failures):
        backoff = login_backoff()
        return [backoff.next_pause() for _ in range(failures)][-1]

    assert pause_after(1) <= 2 <= pause_after(2) <= 4 <= pause_after(3)
    assert LONGEST_PAUSE / 2 <= pause_after(10_000) <= LONGEST_PAUSE
    assert len({pause_after(5) for _ in range(9)}) > 1


@pytest.mark.parametrize(
    ("trick", "cause"),
    [("hang", "no answer within"), ("drop", "the device closed the session"), ("garbage", "no answer within")],
)
def test_a_misbehaving_device_costs_only_that_call(router, new_proxy, trick, cause):
    proxy = new_proxy(router.netmiko())
    echo(proxy, "ready")
    settings, router.tricks = proxy.device.settings, {"trouble": trick}
    driver = proxy.device.driver(proxy.context())
    if trick != "drop":
        driver.settings = proxy.device.settings = settings._replace(call_timeout=1)
    with pytest.raises(DeviceError, match=f"send_command failed on r1: {cause}"):
        echo(proxy, "trouble")
    driver.settings = proxy.device.settings = settings
    assert echo(proxy, "next") == "r1 says next"
    assert router.logins == [True, True]
    assert router.commands.count("echo trouble") <= 1


def test_an_endless_reply_is_cut_off(router, new_proxy, monkeypatch):
    proxy = new_proxy(router.netmiko())
    monkeypatch.setattr(terminal, "MAX_REPLY", 1000)
    with pytest.raises(DeviceError, match="the reply is longer than"):
        echo(proxy, "x" * 2000)
    assert echo(proxy, "short") == "r1 says short"


def test_the_keepalive_replaces_a_lost_session(lab, router, new_proxy):
    proxy = new_proxy(router.netmiko())
    echo(proxy, "x")
    lab.cut_off(router)
    until(lambda: not router.connections)
    proxy.device.tend(proxy.context())
    assert (router.logins, proxy.device.state) == ([True, True], "up")


def test_the_keepalive_answers_no_question(router, new_proxy):
    proxy = new_proxy(router.netmiko())
    proxy.call("netmiko.send_command", "reload", expect_string="confirm]")
    proxy.device.tend(proxy.context())
    proxy.call("netmiko.call", "write_channel", "n\n")
    until(lambda: router.commands[-1] == "answered b'n\\n'")


def test_the_keepalive_notices_a_session_that_is_open_but_dead(router, new_proxy):
    proxy = new_proxy(router.netmiko(call_timeout=1))
    proxy.device.tend(proxy.context())
    router.tricks = {"^$": "hang"}
    proxy.device.tend(proxy.context())
    assert (router.logins, "keepalive" in proxy.device.error) == ([True, True], True)


def test_replies_never_cross_between_jobs_or_devices(lab, new_proxy):
    gate = LoginGate(2)
    proxies = {name: new_proxy(lab.add(name).netmiko(), name, gate=gate) for name in ("a", "b", "c")}
    asked = [(name, number) for number in range(8) for name in proxies]
    with ThreadPoolExecutor(len(asked)) as pool:
        replies = list(pool.map(lambda each: echo(proxies[each[0]], each[1]), asked))
    assert replies == [f"{name} says {number}" for name, number in asked]


def test_logins_wait_for_a_place(router, new_proxy):
    gate = LoginGate(1)
    proxy = new_proxy(router.netmiko(), gate=gate)
    with ThreadPoolExecutor() as pool:
        with gate.place(is_retry=False):
            reply = pool.submit(echo, proxy, "x")
            until(lambda: proxy.device.state == "connecting")
            assert not router.connections
        assert reply.result() == "r1 says x"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (None, "There is no 'proxy' key in the pillar or the config of r1"),
        ("netmiko", "must be a mapping with a proxytype"),
        ({"proxytype": "netmico"}, "Unknown proxytype 'netmico'.*Did you mean 'netmiko'"),
        ({"proxytype": "netmiko", "device_type": "cisco_ois"}, "no device_type 'cisco_ois'.*'cisco_ios'"),
        ({"proxytype": "netmiko", "device_type": "linux"}, "need a host"),
        ({"proxytype": "napalm", "host": "127.0.0.1"}, "need a driver"),
        ({"proxytype": "napalm", "host": "127.0.0.1", "driver": "junoz"}, "no driver 'junoz'.*'junos'"),
        ({"proxytype": "napalm", "host": "127.0.0.1", "driver": "ios", "provider": "absent"}, "provider 'absent'"),
        ({"proxytype": "dummy", "call_timeout": "soon"}, "proxy:call_timeout must be"),
    ],
)
def test_faulty_settings_are_named_in_one_line(new_proxy, settings, message):
    proxy = new_proxy(settings)
    with pytest.raises(DeviceError, match=message) as fault:
        proxy.call("test.ping")
    assert "\n" not in str(fault.value)
    assert proxy.device.state == "misconfigured"


def test_a_missing_library_is_named(router, new_proxy, monkeypatch):
    monkeypatch.setitem(sys.modules, "napalm", None)
    assert new_proxy(router.napalm()).call("net.facts")["comment"].startswith("napalm is not installed")


@pytest.mark.system
def test_a_real_sshd_as_a_linux_device(tmp_path, new_proxy):
    shell = "env -i PS1='box$ ' /bin/sh -i"
    with running_sshd(tmp_path / "sshd", ForceCommand=shell, KexAlgorithms="ecdh-sha2-nistp256") as sshd:
        login = {"host": "127.0.0.1", "port": sshd.port, "username": sshd.user, "use_keys": True}
        trust = {"ssh_strict": True, "alt_host_keys": True, "alt_key_file": str(sshd.known_hosts)}
        settings = {"proxytype": "netmiko", "device_type": "linux", "key_file": str(sshd.key), **login, **trust}
        proxy = new_proxy(settings)
        assert proxy.call("netmiko.send_command", "expr 6 \\* 7").strip() == "42"
        proxy.call("netmiko.send_command", "kept=yes")
        assert proxy.call("netmiko.send_command", "echo $kept").strip() == "yes"

        for change in ({"key_file": str(sshd.new_key("stranger", authorised=False))}, {"alt_host_keys": False}):
            proxy.device.configure(settings | change)
            with pytest.raises(DeviceError):
                proxy.call("test.ping")
            assert proxy.device.state == "refused"
