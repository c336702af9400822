"""A `kukla master` on a free port of loopback, and what it costs."""

import http.client
import json
import os
import re
import ssl
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import Self

CONFORMANCE = Path(__file__).resolve().parent.parent / "conformance"
FACTS = json.loads((CONFORMANCE / "facts/debian-11.json").read_text())


def real_modules() -> str:
    return subprocess.check_output([CONFORMANCE / "conformance", "modules"], text=True).strip()


def isolate() -> None:
    """Starts this program again in a PID and a network namespace of its own, with only loopback."""
    if "BENCH_ISOLATED" not in os.environ:
        os.execvpe(
            "unshare",
            ["unshare", "-np", "--kill-child", "--mount-proc", sys.executable, *sys.argv],
            os.environ | {"BENCH_ISOLATED": "1", "LANG": "C.UTF-8", "RUBYOPT": "-W0"},
        )
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def usage(session: int) -> tuple[float, float]:
    """CPU milliseconds and resident megabytes of a server with all its child processes."""
    ticks = pages = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = stat.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if int(fields[3]) == session:
            ticks += sum(map(int, fields[11:15]))
            pages += int(fields[21])
    return ticks * 1000 / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 2**20


class Master:
    def __init__(self, kukla: str, root: Path, files: dict[str, str], *more: str) -> None:
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        flags = ["--certname=localhost", "--bindaddress=127.0.0.1", "--serverport=0", "--compatibility=7", *more]
        log = root / "log"
        with log.open("w") as stderr:
            self.process = subprocess.Popen([kukla, "master", f"--confdir={root}", *flags], stderr=stderr)
        while not (ports := re.search(r"at (http://[\d.:]+).*listening on \S+:(\d+)\n", log.read_text(), re.DOTALL)):
            if self.process.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.005)
        self.dashboard, self.port = ports[1], int(ports[2])
        self.token = (root / "var/dashboard.token").read_text().strip()
        self.tls = ssl.create_default_context(cafile=root / "ssl/certs/ca.pem")
        self.tls.load_cert_chain(root / "ssl/certs/localhost.pem", root / "ssl/private_keys/localhost.pem")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def connect(self, tls: ssl.SSLContext | None = None) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("localhost", self.port, context=tls or self.tls)

    def page(self, path: str) -> None:
        request = urllib.request.Request(self.dashboard + path, headers={"Authorization": f"Bearer {self.token}"})
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()

    def cpu_ms(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) * 1000 / os.sysconf("SC_CLK_TCK")

    def resident_mb(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def send(connection: http.client.HTTPSConnection, method: str, path: str, body: str | bytes | None = None) -> bytes:
    connection.request(method, path, body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    answer = response.read()
    if response.status != 200:
        sys.exit(f"{path}: {response.status} {answer.decode()}")
    return answer


def make_node_key(root: Path) -> None:
    """All nodes share it, since making keys would take longer than what is measured."""
    (root / "nodes").mkdir()
    subprocess.run(["openssl", "ecparam", "-genkey", "-name", "prime256v1", "-out", root / "key"], check=True)


def enrol(master: Master, root: Path, name: str) -> None:
    request = subprocess.check_output(["openssl", "req", "-new", "-key", root / "key", "-subj", f"/CN={name}"])
    connection = master.connect()
    send(connection, "PUT", f"/puppet-ca/v1/certificate_request/{name}", request)
    (root / "nodes" / name).write_bytes(send(connection, "GET", f"/puppet-ca/v1/certificate/{name}"))
    connection.close()


def node_tls(root: Path, name: str) -> ssl.SSLContext:
    tls = ssl.create_default_context(cafile=root / "ssl/certs/ca.pem")
    tls.load_cert_chain(root / "nodes" / name, root / "key")
    return tls
