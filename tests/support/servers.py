"""Throwaway roots with Apache, Supervisor, RabbitMQ and the smaller tools of a server."""

from tests.support.chroot import DebianRoot

PROGRAMS = """
    [program:idle]
    command=sleep 999
    autostart=false
    startsecs=0
    [program:busy]
    command=sleep 999
    startsecs=0
    [program:worker]
    command=sleep 999
    startsecs=0
    numprocs=2
    process_name=w%(process_num)s
"""


def server():
    return DebianRoot("apache2", "supervisor", "rsync", "logrotate", "at", "gpg", "dirmngr")


def start_supervisor(root):
    root.write("/etc/supervisor/conf.d/site.conf", PROGRAMS)
    root.sh("""
        supervisord -c /etc/supervisor/supervisord.conf
        until [ "$(supervisorctl status | grep -c RUNNING)" = 3 ]; do sleep 0.1; done
    """)


def make_key(root, name, *options, life="never"):
    """Make a key pair in /tmp/maker, and export its public part to /tmp/NAME.asc. Gives its fingerprint."""
    gpg = f"gpg --homedir /tmp/maker --batch --passphrase '' {' '.join(options)}"
    return root.sh(f"""
        mkdir -p -m 700 /tmp/maker
        {gpg} --quick-gen-key '{name} <{name}@example.com>' future-default default {life}
        {gpg} --armor --export {name}@ > /tmp/{name}.asc
        {gpg} --with-colons --list-keys {name}@ | awk -F: '/^fpr/ {{print $10; exit}}'
    """)


def start_rabbitmq(root, name="rabbit", port=5672):
    root.sh(f"""
        export RABBITMQ_NODENAME={name} RABBITMQ_NODE_PORT={port} RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+S 1 +sbwt none"
        setsid rabbitmq-server >/tmp/{name}.log 2>&1 &
        rabbitmqctl -q wait --timeout 120 /var/lib/rabbitmq/mnesia/{name}@throwaway.pid
    """)
