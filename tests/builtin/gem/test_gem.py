"""Gems that the tests build. Nothing is downloaded."""

import base64
from functools import partial

import pytest

pytestmark = pytest.mark.system

GEM_SERVER = """
import http.server, os

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open("/srv/gem-logins", "a") as file:
            print(self.headers["Authorization"], file=file)
        self.send_error(404)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass

server = http.server.HTTPServer(("127.0.0.1", 8808), Handler)
os.fork() or server.serve_forever()
"""


def test_gems(root):
    root.sh("""
        mkdir /srv/gems; cd /srv/gems
        ruby -rrubygems/package -e '%w[1.0 2.0].each { |v|
            Gem::Package.build(Gem::Specification.new("demo", v), true) }'
        printf -- '---\\n:sources: []\\ninstall: --local\\n' >/etc/gemrc
        printf '#!/bin/sh\\ncd /srv/gems; exec gem "$@"' >/srv/gem; chmod +x /srv/gem
    """)
    root.check_life_cycle(
        ("gem.installed", "demo", {"version": "~> 1.0", "gem_bin": "/srv/gem"}),
        holds="ls /var/lib/gems/*/specifications/demo-1.0.gemspec",
        absent=("gem.removed", "demo"),
    )
    assert "Could not find" in root.state("gem.installed", "nothing")["comment"]
    assert "part of Ruby" in root.state("gem.removed", "json")["comment"]
    gem = partial(root.call, gem_bin="/srv/gem")
    assert "installed demo-1.0" in gem("gem.install", "demo", version="1.0")
    assert gem("gem.list", "dem") == {"demo": ["1.0"]}
    assert "uninstalled demo-1.0" in gem("gem.uninstall", "demo") and not root.succeeds("ls /var/lib/gems/*/*/demo-*")
    assert gem("gem.version") == root.sh("ruby -e 'puts Gem::VERSION'")


def test_updates_against_a_stand_in(sandbox):
    """They need a server with an index, and Debian's RubyGems refuses to update itself."""
    script = """
        #!/bin/sh
        case $1 in
            outdated) echo 'rake (13.0.6 < 13.2.1)' ;;
            sources) printf '*** CURRENT SOURCES ***\\n\\nhttps://gems.example/\\n' ;;
            *) echo "$@" ;;
        esac
    """
    (program := sandbox.write("gem", script)).chmod(0o755)
    gem = partial(sandbox.call, gem_bin=str(program))
    assert gem("gem.list_upgrades") == {"rake": "13.2.1"} and gem("gem.sources_list") == ["https://gems.example/"]
    assert (gem("gem.update", "a,b"), gem("gem.update_system", "3.5.1")) == ("update a b", "update --system 3.5.1")


def test_a_password_in_a_gem_source_is_sent_but_is_on_no_command_line(root):
    root.write("/srv/recording-gem", '#!/bin/sh\necho "$@" >>/srv/gem-calls; exec gem "$@"\n', 0o755)
    root.write("/srv/gem-server.py", GEM_SERVER)
    root.sh("""
        printf -- '---\\n:sources: []\\n' >/etc/gemrc; install -m 666 /dev/null /srv/gem-calls
        python3 /srv/gem-server.py
    """)
    source = "http://ann:hunter22@127.0.0.1:8808"
    result = root.state("gem.installed", "private", source=source, gem_bin="/srv/recording-gem", user="ann")
    assert f"Basic {base64.b64encode(b'ann:hunter22').decode()}" in root.read("/srv/gem-logins"), result
    assert "install private" in root.read("/srv/gem-calls") and "hunter22" not in root.read("/srv/gem-calls")
