"""Measures `watch` on 1,000 applications, 50 of them growing. Needs Linux, curl, nginx and zstd.

Usage: python3 benches/watch.py target/release/emberlens [SECONDS_OF_GROWTH]
Exits with 1 if a target is missed.
"""

import os
import random
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

APPLICATIONS, GROWING = 1000, 50
INTERVAL = 1.0
LOG = Path(__file__).parent.parent / "testdata/jobs/demo.zstd"
# What must differ between two rounds of the same work: times, and the ids of jobs, stages, tasks and queries.
TIMES = re.compile(r'(?<=[Tt]ime":)\d{13}|(?<="Timestamp":)\d{13}')
IDS = re.compile(r'("(?:Job ID|Stage ID|Task ID|executionId|ID)":|execution\.id":"|"description":"|"Stage IDs":\[)([\d,]*\d|)')


class Logs:
    """Copies of one real log. Each round appends all of its queries again, later and under new ids."""

    def __init__(self, folder: Path) -> None:
        text = subprocess.run(["zstd", "-dc", LOG], capture_output=True, check=True, text=True).stdout
        lines = text.splitlines(keepends=True)
        work = [line for line in lines if re.match(r'{"Event":"[\w.]*Listener(Job|Stage|Task|SQL)', line)]
        opening = "".join(line for line in lines[:-1] if line not in work)
        self.work, self.rounds = "".join(work), 0
        self.tasks = self.work.count('"SparkListenerTaskEnd"')
        self.growing = [folder / f"app-{number}.zstd.inprogress" for number in range(GROWING)]
        for number in range(APPLICATIONS):
            content, path = (opening, self.growing[number]) if number < GROWING else (text, folder / f"app-{number}.zstd")
            path.write_bytes(compress(re.sub(r'"App ID":"[^"]*"', f'"App ID":"app-{number}"', content, count=1)))

    def grow(self) -> None:
        def renumber(found: re.Match[str]) -> str:
            return found[1] + ",".join(str(int(old or 0) + 10_000 * self.rounds) for old in found[2].split(","))

        later = TIMES.sub(lambda found: str(int(found[0]) + 60_000 * self.rounds), self.work)
        frame = compress(IDS.sub(renumber, later))
        for path in self.growing:
            with path.open("ab") as log:
                log.write(frame)
        self.rounds += 1


def compress(text: str) -> bytes:
    return subprocess.run(["zstd", "-1"], input=text.encode(), capture_output=True, check=True).stdout


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def fetch(url: str) -> bytes:
    with urllib.request.urlopen(url) as response:
        return bytes(response.read())


def wait_for(url: str, line: bytes, count: int) -> None:
    while fetch(url).count(line) < count:
        time.sleep(0.05)


def wait_for_tasks(url: str, logs: Logs) -> None:
    wait_for(url, b'status="succeeded"} %d\n' % (logs.rounds * logs.tasks), GROWING)


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def download_ms(url: str) -> float:
    return 1000 * float(subprocess.check_output(["curl", "-sf", "-o", os.devnull, "-w", "%{time_total}", url]))


def scrape_against_static(url: str, folder: Path) -> tuple[float, float]:
    (folder / "metrics").write_bytes(fetch(url))
    port = free_port()
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        f"http {{ access_log off; sendfile on; server {{ listen 127.0.0.1:{port}; root {folder}; }} }}"
    )
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"]) as nginx:
        try:
            time.sleep(0.5)
            pairs = [(download_ms(url), download_ms(f"http://127.0.0.1:{port}/metrics")) for _ in range(60)]
        finally:
            nginx.terminate()
    return statistics.median(ours for ours, _ in pairs), statistics.median(static for _, static in pairs)


def measure(pid: int, url: str, logs: Logs, folder: Path, seconds: float) -> list[tuple[bool, str]]:
    started = time.monotonic()
    wait_for(url, b"\nemberlens_application_running{", APPLICATIONS)
    print(f"all {APPLICATIONS} applications after {time.monotonic() - started:.1f} s; {len(fetch(url)) / 1e6:.1f} MB a scrape")

    delays = []
    logs.grow()
    for _ in range(12):
        time.sleep(INTERVAL + random.random() * INTERVAL)
        logs.grow()
        started = time.monotonic()
        wait_for_tasks(url, logs)
        delays.append((time.monotonic() - started) / INTERVAL)

    ours, static = scrape_against_static(url, folder)
    before = cpu_seconds(pid)
    time.sleep(15 * INTERVAL)
    idle_ms = (cpu_seconds(pid) - before) * 1000 / 15

    sizes, started = [], time.monotonic()
    while time.monotonic() - started < seconds:
        logs.grow()
        sizes.append(resident_mib(pid))
        if logs.rounds % 10 == 0:
            wait_for_tasks(url, logs)
    quarter = len(sizes) // 4
    # The allocator holds between none and two spare copies of the page, so a median would jump between those levels.
    early, late = statistics.mean(sizes[quarter : 2 * quarter]), statistics.mean(sizes[-quarter:])
    tasks = logs.rounds * logs.tasks * GROWING
    return [
        (max(delays) <= 2, f"a new event shows after {statistics.median(delays):.2f} intervals, at most {max(delays):.2f}"),
        (ours <= 2 * static, f"a scrape takes {ours:.1f} ms, {ours / static:.2f} times nginx's {static:.1f} ms"),
        (idle_ms <= 20, f"an idle poll takes {idle_ms:.1f} ms of CPU"),
        (late <= 1.05 * early, f"{early:.0f} MiB in the second quarter of {tasks:,} tasks, {late:.0f} in the last"),
    ]


def main() -> int:
    random.seed(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder, port = Path(scratch), free_port()
        (folder / "logs").mkdir()
        logs = Logs(folder / "logs")
        flags = ["--listen", str(port), "--interval", f"{INTERVAL}s", "--keep", "1d", "--state", f"{folder}/state.json"]
        with subprocess.Popen([sys.argv[1], "watch", folder / "logs", *flags], stderr=subprocess.PIPE) as watch:
            try:
                assert watch.stderr and watch.stderr.readline().startswith(b"serving")
                seconds = float(sys.argv[2]) if len(sys.argv) > 2 else 600
                results = measure(watch.pid, f"http://127.0.0.1:{port}/metrics", logs, folder, seconds)
            finally:
                watch.terminate()
    for is_met, text in results:
        print("met   " if is_met else "MISSED", text)
    return int(not all(is_met for is_met, _ in results))


if __name__ == "__main__":
    sys.exit(main())
