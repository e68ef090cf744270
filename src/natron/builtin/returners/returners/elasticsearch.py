"""Indexes returns and events in Elasticsearch or OpenSearch, through the bulk API that they share."""

from __future__ import annotations

import contextlib
import datetime
import hashlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from natron.builtin.returners.offering import Record, Verdicts, as_json, offer, settings
from natron.fileserver.urls import without_password
from natron.sdk import CommandError, Context
from natron.sdk.arguments import as_names

if TYPE_CHECKING:
    import httpx

Rejections = dict[int, str]
"""The reason, by a document's place in its batch."""

_STATE_RUNS = ("state.apply", "state.highstate", "state.sls")
_ALREADY_THERE, _TOO_LARGE = 409, 413
_ROOM_FOR_TEXT = {"data_json": ""}
"""Has the field mapped from the start, since an index that reaches its limit on fields takes no new one."""
_PASSING = ("index_closed_exception", "validation_exception")
"""Answers of 400 that are about the cluster, such as its limit on shards, and not about the document."""


class _Document(NamedTuple):
    place: int
    index_name: str
    id: str
    body: Record

    @classmethod
    def of(cls, place: int, index: str, body: Record, chosen: dict[str, Any]) -> _Document:
        day = f"-{body['@timestamp'][:10].replace('-', '.')}" if chosen.get("index_date") else ""
        index = re.sub(r'[\\/*?"<>|\s,#:]', "_", f"{index}{day}".lower())
        return cls(place, index, hashlib.sha256(as_json(body).encode()).hexdigest()[:40], body | _ROOM_FOR_TEXT)


def _index_returns(ctx: Context, records: list[Record]) -> Verdicts:
    chosen = settings(ctx, records[0], "elasticsearch")
    unwanted = as_names(chosen.get("functions_blacklist") or [])
    documents = [_of_return(place, each, chosen) for place, each in enumerate(records) if each["fun"] not in unwanted]
    return map(_send(ctx, chosen, documents).get, range(len(records)))


def _index_events(ctx: Context, records: list[Record]) -> Verdicts:
    chosen, documents = settings(ctx, {}, "elasticsearch"), []
    for place, event in enumerate(records):
        body = {"@timestamp": _timestamp(event["data"]), "tag": event["tag"], "data": event["data"]}
        name = chosen.get("master_event_index") or "salt-master-event-cache"
        documents.append(_Document.of(place, name, body, chosen))
    return map(_send(ctx, chosen, documents).get, range(len(records)))


def _of_return(place: int, ret: Record, chosen: dict[str, Any]) -> _Document:
    fun, value, counts = ret["fun"], ret.get("return"), {}
    name = fun.replace(".", "_")
    if fun in _STATE_RUNS:
        name = "state_apply" if chosen.get("states_single_index") else name
        if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
            if chosen.get("states_count"):
                failed = sum(each.get("result") is False for each in value.values())
                counts = {"succeeded": len(value) - failed, "failed": failed}
            if chosen.get("states_order_output"):
                value = dict(sorted(_numbered(value)))
    body = {
        "@timestamp": _timestamp(ret),
        "success": bool(ret.get("success")),
        "retcode": ret.get("retcode", 0),
        "minion": ret["id"],
        "fun": fun,
        "jid": ret["jid"],
        "counts": counts,
        "data": value if isinstance(value, dict) else {"return": value},
    }
    return _Document.of(place, f"salt-{name}", body, chosen)


def _numbered(states: Record) -> Iterator[tuple[str, Record]]:
    for key, result in states.items():
        parts = key.split("_|-")
        number = str(result.get("__run_num__", 0)).zfill(len(str(len(states))))
        yield f"{number}_|-{key}", result | {"_func": f"{parts[0]}.{parts[-1]}"}


def _timestamp(data: Record) -> str:
    return f"{data['_stamp']}Z" if "_stamp" in data else datetime.datetime.now(datetime.UTC).isoformat()


def _send(ctx: Context, chosen: dict[str, Any], documents: list[_Document]) -> Rejections:
    """Try each host in turn. A document's id follows from its content, so sending it twice stores it once."""
    import httpx

    from natron.fileserver.http import http_client

    if not documents:
        return {}
    if not (hosts := as_names(chosen.get("hosts") or chosen.get("host") or [])):
        raise CommandError("The setting elasticsearch.hosts is missing")
    options: dict[str, Any] = {"verify_ssl": chosen.get("verify_certs"), "ca_bundle": chosen.get("ca_certs")}
    if chosen.get("api_key"):
        options["headers"] = {"Authorization": f"ApiKey {str(chosen['api_key']).strip()}"}
    elif chosen.get("username"):
        options["auth"] = str(chosen["username"]), str(chosen.get("password") or "")
    faults = []
    for host in hosts:
        if "://" not in host:
            port = "" if re.search(r":\d+$", host) else ":9200"
            host = f"{'https' if chosen.get('use_ssl') else 'http'}://{host}{port}"
        try:
            with http_client(ctx.opts, timeout=float(chosen.get("timeout") or 60), base_url=host, **options) as client:
                _create_indices(client, {document.index_name for document in documents}, chosen)
                return _index(client, documents)
        except (httpx.HTTPError, httpx.InvalidURL, CommandError) as error:
            faults.append(f"{without_password(host)}: {str(error) or type(error).__name__}")
    raise CommandError(f"Cannot write to Elasticsearch at {'; or at '.join(faults)}")


def _create_indices(client: httpx.Client, names: set[str], chosen: dict[str, Any]) -> None:
    """Only to apply the shard settings. Otherwise the server makes each index, from its own templates."""
    if wanted := {key: chosen[key] for key in ("number_of_shards", "number_of_replicas") if key in chosen}:
        for name in sorted(names):
            if client.head(name).status_code == 404:
                client.put(name, json={"settings": wanted})


def _index(client: httpx.Client, documents: list[_Document]) -> Rejections:
    """Returns vary in shape, and an index fixes each field's type. Data that does not fit is kept as JSON text."""
    refused = _bulk(client, documents)
    as_text = [
        each._replace(body={**each.body, "data": None, "data_json": as_json(each.body["data"])})
        for each in documents
        if each.place in refused
    ]
    return _bulk(client, as_text) if as_text else {}


def _bulk(client: httpx.Client, documents: list[_Document]) -> Rejections:
    lines = []
    for document in documents:
        action = {"_index": document.index_name, "_id": document.id}
        lines += [as_json({"create": action}), as_json(document.body)]  # Data streams take nothing but `create`.
    response = client.post("_bulk", content="\n".join([*lines, ""]), headers={"Content-Type": "application/x-ndjson"})
    if response.status_code == _TOO_LARGE:
        if middle := len(documents) // 2:
            return _bulk(client, documents[:middle]) | _bulk(client, documents[middle:])
        return {documents[0].place: "It is larger than the server's http.max_content_length"}
    items = None
    with contextlib.suppress(ValueError, LookupError, TypeError):
        items = [item["create"] for item in response.json()["items"]]
    if not response.is_success or items is None or len(items) != len(documents):
        raise CommandError(f"HTTP {response.status_code}, {' '.join(response.text[:300].split())}")
    rejections = {}
    for document, item in zip(documents, items, strict=True):
        if "error" in item and item["status"] != _ALREADY_THERE:
            reason = f"{document.index_name}: {item['error'].get('type')}, {item['error'].get('reason')}"
            if item["status"] != 400 or item["error"].get("type") in _PASSING:
                raise CommandError(reason)
            rejections[document.place] = reason
    return rejections


offer("elasticsearch", "Index a document in Elasticsearch or OpenSearch.", _index_returns, _index_events)
