"""fleet.py EMBERLENS history|cache|s3|s3-apart: one speed ratio of `emberlens batch`, on copies of the logs in testdata/.

Needs `pip install zstandard`; `history` also needs pyspark and Java, and `s3` needs minio, boto3 and curl.
`s3-apart` keeps half of the cores for the server, as if it were another machine (Linux only).
Every server runs on loopback with dummy keys.
"""

import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import zstandard

ROOT = Path(__file__).resolve().parent.parent
SMALL = ["ci/run-01.zstd"]
USUAL = ["jobs/demo.zstd", "jobs/notebook.zstd", "jobs/plan-smells.zstd", "planted/small-files.zstd", "streaming.zstd"]
LATENCY = 0.05
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
WORK = tempfile.TemporaryDirectory()
ENV = {
    "PATH": os.environ["PATH"],
    "HOME": WORK.name,
    "SPARK_LOCAL_IP": "127.0.0.1",
    "AWS_ACCESS_KEY_ID": "dummy-key",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def frames(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    while data:
        inflater = zstandard.ZstdDecompressor().decompressobj()
        text = inflater.decompress(data)
        yield data[: len(data) - len(inflater.unused_data)], text
        data = inflater.unused_data


def make_fleet(name: str, logs: list[str], count: int) -> Path:
    """Copies that differ in their application id. All frames but the one that holds it stay as Spark wrote them."""
    folder = Path(WORK.name, "fleets", name)
    folder.mkdir(parents=True)
    for first, log in enumerate(logs):
        stored, texts = zip(*frames((ROOT / "testdata" / log).read_bytes()))
        at = next(at for at, text in enumerate(texts) if b'"App ID":"' in text)
        for number in range(first, count, len(logs)):
            renamed = zstandard.compress(texts[at].replace(b'"App ID":"', b'"App ID":"%d-' % number), 1)
            (folder / f"app-{number}.zstd").write_bytes(b"".join([*stored[:at], renamed, *stored[at + 1 :]]))
    return folder


def timed(*command: str | Path) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, env=ENV, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def median_seconds(*command: str | Path) -> float:
    return statistics.median(timed(*command)[0] for _ in range(5))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def get(url: str) -> bytes:
    for _ in range(600):
        try:
            return OPENER.open(url).read()
        except OSError:
            time.sleep(0.1)
    raise TimeoutError(url)


@contextmanager
def running(command: list[str], env: dict[str, str]) -> Iterator[None]:
    server = subprocess.Popen(command, env=ENV | env, cwd=WORK.name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        server.kill()
        server.wait()


def history(binary: str) -> None:
    count, warm_up, sample = 10_000, 100, 200
    seconds, memory = timed(binary, "batch", make_fleet("small", SMALL, count), "--format=json")
    print(f"emberlens: {count / seconds:.0f} applications a second, {memory:.0f} MB, filling its cache")
    folder, port = make_fleet("sample", SMALL, warm_up + sample), free_port()
    options = f"-Dspark.history.fs.logDirectory=file:{folder} -Dspark.history.ui.port={port}"
    api = f"http://127.0.0.1:{port}/api/v1/applications"
    with running(["spark-class", "org.apache.spark.deploy.history.HistoryServer"], {"SPARK_HISTORY_OPTS": options}):
        while len(listed := json.loads(get(api))) < warm_up + sample:
            time.sleep(0.5)
        urls = [f"{api}/{application['id']}/jobs" for application in listed]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(get, urls[:warm_up]))
            start = time.perf_counter()
            list(pool.map(get, urls[warm_up:]))
            rate = sample / (time.perf_counter() - start)
    print(f"History Server: {rate:.1f} a second; ratio {count / seconds / rate:.0f}")


def cache(binary: str) -> None:
    command = (binary, "batch", make_fleet("usual", USUAL, 500))
    first, again = timed(*command)[0], median_seconds(*command)
    print(f"first run {first:.2f} s, cached {again:.3f} s; ratio {first / again:.0f}")


def start_slow_proxy(upstream: int) -> int:
    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
        try:
            while data := await reader.read(1 << 20):
                await asyncio.sleep(delay)
                writer.write(data)
        except ConnectionError:
            pass
        writer.close()

    async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        from_server, to_server = await asyncio.open_connection("127.0.0.1", upstream, limit=1 << 20)
        await asyncio.gather(pump(from_client, to_server, LATENCY), pump(from_server, to_client, 0))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0, backlog=1000))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return server.sockets[0].getsockname()[1]


def s3(binary: str, client_cores: list[int] | None = None) -> None:
    fleets, port = [make_fleet("small", SMALL, 2000), make_fleet("usual", USUAL, 500)], free_port()
    login = {"MINIO_ROOT_USER": ENV["AWS_ACCESS_KEY_ID"], "MINIO_ROOT_PASSWORD": ENV["AWS_SECRET_ACCESS_KEY"]}
    server = ["minio", "server", "data", "--address", f"127.0.0.1:{port}"]
    with running(server, login | {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}):
        get(f"http://127.0.0.1:{port}/minio/health/cluster")
        upload = [sys.executable, str(ROOT / "tests/fleet/upload.py"), "s3", f"http://127.0.0.1:{port}", str(fleets[0].parent)]
        subprocess.run(upload, env=ENV | {"PUBLIC": "1"}, check=True)
        ENV["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{start_slow_proxy(port)}"
        if client_cores:
            os.sched_setaffinity(0, client_cores)
        for fleet in fleets:
            urls = f"{ENV['AWS_ENDPOINT_URL']}/logs/{fleet.name}/app-[0-{len(list(fleet.iterdir())) - 1}].zstd"
            download = median_seconds("curl", "--no-progress-meter", "--fail", "--parallel", "--parallel-max", "96", urls)
            local = median_seconds(binary, "batch", "--no-cache", fleet)
            remote = median_seconds(binary, "batch", "--no-cache", f"s3://logs/{fleet.name}/")
            ratio = remote / max(local, download)
            print(f"{fleet.name}: disk {local:.2f} s, download alone {download:.2f} s, S3 {remote:.2f} s; ratio {ratio:.2f}")


def s3_apart(binary: str) -> None:
    """A thread or process keeps the cores that its starter had at the time."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[::2])
    s3(binary, cores[1::2])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    {"history": history, "cache": cache, "s3": s3, "s3-apart": s3_apart}[sys.argv[2]](os.path.abspath(sys.argv[1]))
