"""Replace this machine's user and temporary folder in recorded logs, in place: scrub.py LOG..."""

import sys
from pathlib import Path

import zstandard

from record_jobs import scrub

if __name__ == "__main__":
    for log in map(Path, sys.argv[1:]):
        text = zstandard.decompress(log.read_bytes()).decode()
        log.write_bytes(zstandard.compress(scrub(text, Path("/data")).encode(), 19))
