"""PostgreSQL clusters, as Debian manages them."""

from __future__ import annotations

from natron.builtin.postgres.functions.server import cluster_create, cluster_exists, cluster_list, cluster_remove
from natron.sdk import CommandError, Irreversible, Plan, ReadContext, state
from natron.sdk.onestep import one_step


@state("postgres_cluster.present", manages="database cluster")
def present(
    ctx: ReadContext,
    version: str,
    name: str,
    port: int | None = None,
    encoding: str | None = None,
    locale: str | None = None,
    datadir: str | None = None,
    allow_group_access: bool = False,
    data_checksums: bool = False,
    wal_segsize: int | None = None,
) -> Plan:
    """Keep a cluster. One that exists is never changed, and another port or folder than declared is an error."""
    cluster = f"{version}/{name}"
    if have := cluster_list(ctx, verbose=True).get(cluster):
        for key, value in (("port", port), ("datadir", datadir and datadir.rstrip("/"))):
            if value and value != have[key]:
                raise CommandError(f"Cluster {cluster} has the {key} {have[key]}, which cannot be changed to {value}")
        return Plan(settled=f"Cluster {cluster} is already present")
    details = (port, locale, encoding, datadir, allow_group_access, data_checksums, wal_segsize)
    return one_step(
        lambda ctx: cluster_create(ctx, version, name, *details),
        f"Cluster {cluster} is set to be created",
        f"The cluster {cluster} has been created",
        {cluster: "Present"},
        Irreversible("the cluster may hold data by now"),
    )


@state("postgres_cluster.absent", manages="database cluster")
def absent(ctx: ReadContext, version: str, name: str) -> Plan:
    """Keep a cluster from existing. It is stopped, and its data is deleted."""
    cluster = f"{version}/{name}"
    if not cluster_exists(ctx, version, name):
        return Plan(settled=f"Cluster {cluster} is not present, so it cannot be removed")
    return one_step(
        lambda ctx: cluster_remove(ctx, version, name, stop=True),
        f"Cluster {cluster} is set to be removed",
        f"Cluster {cluster} has been removed",
        {name: "Absent"},
        Irreversible("no copy of the cluster is kept"),
    )
