"""A generated fleet, which goes to a master through its API."""

import http.client
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from served import FACTS, Master, send

ROLES = ["web", "db", "cache", "queue", "build"]
RESOURCES = 300
CLIENTS = 4
MANIFEST = f"""
define check($address) {{}}
{" ".join(f"class role::{role} {{}}" for role in ROLES)}
if $facts['query'] {{
  notify {{ 'rows': message => puppetdb_query($facts['query']).length }}
}} elsif $facts['collect'] == 'all' {{
  Check <<| |>>
}} elsif $facts['collect'] {{
  Check <<| tag == $facts['collect'] |>>
}} else {{
  include "role::${{facts['role']}}"
  $facts['size'].each |$n| {{ file {{ "/etc/app/${{n}}.conf": mode => '0644', content => sha256("${{n}}") }} }}
  @@check {{ $trusted['certname']: address => $facts['networking']['ip'], tag => $facts['rack'] }}
  @@notify {{ "seen ${{trusted['certname']}}": }}
}}
"""
AUTH = """authorization: { version: 1, rules: [
  { name: generator, sort-order: 1, match-request: { type: path, path: "/" }, allow: localhost }
] }"""


def name_of(number: int) -> str:
    return f"{ROLES[number % len(ROLES)]}{number:05}.example.com"


def run_node(connection: http.client.HTTPSConnection, number: int, size: int = RESOURCES) -> None:
    networking = FACTS["networking"] | {"ip": f"10.0.{number >> 8 & 255}.{number & 255}"}
    facts = FACTS | {"role": ROLES[number % len(ROLES)], "rack": f"rack{number % 100}", "networking": networking}
    facts["size"] = size
    persistence = {"facts": True, "catalog": True}
    request = {"certname": name_of(number), "facts": {"values": facts}, "persistence": persistence}
    send(connection, "POST", "/puppet/v4/catalog", json.dumps(request))


def resource_status(number: int, events: list[dict[str, str]]) -> dict[str, Any]:
    title = f"/etc/app/{number}.conf"
    path = ["Stage[main]", "Main", f"File[{title}]"]
    place = {"file": "/etc/puppet/manifests/site.pp", "line": 12, "containment_path": path, "tags": ["file", "class"]}
    return place | {"resource": path[2], "resource_type": "File", "title": title, "events": events}


UNCHANGED = json.dumps({f"File[/etc/app/{n}.conf]": resource_status(n, []) for n in range(1, RESOURCES)})


def send_report(connection: http.client.HTTPSConnection, number: int) -> None:
    outcome = "failure" if number % 47 == 0 else "noop" if number % 29 == 0 else "success" if number % 7 == 0 else ""
    now = datetime.now(UTC).isoformat()
    event = {"property": "mode", "status": outcome, "message": "mode changed '0600' to '0644'", "time": now}
    events = [event] if outcome else []
    counts = {"total": RESOURCES, "changed": outcome == "success", "failed": outcome == "failure"}
    report = {
        "time": now,
        "report_format": 12,
        "configuration_version": 1,
        "host": name_of(number),
        "environment": "production",
        "puppet_version": "7.23.0",
        "status": {"failure": "failed", "success": "changed"}.get(outcome, "unchanged"),
        "noop_pending": outcome == "noop",
        "logs": [{"level": "notice", "source": "Puppet", "message": "Applied catalog", "time": now}],
        "metrics": {
            "resources": {"name": "resources", "values": [[key, key, int(count)] for key, count in counts.items()]},
            "time": {"name": "time", "values": [["total", "Total", 2 + number % 90 / 10]]},
        },
        "resource_statuses": {"File[/etc/app/0.conf]": resource_status(0, events)},
    }
    body = f"{json.dumps(report)[:-2]}, {UNCHANGED[1:]}}}"
    send(connection, "PUT", f"/puppet/v3/report/{name_of(number)}?environment=production", body)


def for_fleet(master: Master, label: str, nodes: int, step: Callable[[http.client.HTTPSConnection, int], None]) -> None:
    def client(first: int) -> None:
        connection = master.connect()
        for number in range(first, nodes, CLIENTS):
            step(connection, number)

    start, cpu = time.monotonic(), master.cpu_ms()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    rate, each = nodes / (time.monotonic() - start), (master.cpu_ms() - cpu) / nodes
    print(f"{label}: {rate:.0f} a second, {each:.2f} ms of CPU each; {master.resident_mb():.0f} MB resident")
