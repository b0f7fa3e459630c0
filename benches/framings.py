"""Writes a plain log again in each form that Spark or its History Server gives. Needs cramjam, python-lzf and xxhash."""

import gzip
import shutil
import struct
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cramjam
import lzf
import xxhash

SPARK_BLOCK = 32 << 10
LZF_BLOCK = 65_535


def lz4_block(text: bytes) -> bytes:
    packed = bytes(cramjam.lz4.compress_block(text, store_size=False))
    checksum = xxhash.xxh32_intdigest(text, seed=0x9747B28C) & 0x0FFFFFFF
    return b"LZ4Block\x25" + struct.pack("<III", len(packed), len(text), checksum) + packed


def snappy_block(text: bytes) -> bytes:
    packed = bytes(cramjam.snappy.compress_raw(text))
    return struct.pack(">I", len(packed)) + packed


def lzf_block(text: bytes) -> bytes:
    packed: bytes | None = lzf.compress(text)
    if packed is None:
        return b"ZV\0" + struct.pack(">H", len(text)) + text
    return b"ZV\1" + struct.pack(">HH", len(packed), len(text)) + packed


def in_blocks(header: bytes, size: int, block: Callable[[bytes], bytes], plain: Path, target: Path) -> None:
    with plain.open("rb") as source, target.open("wb") as out:
        out.write(header)
        out.writelines(map(block, iter(partial(source.read, size), b"")))


def gzipped(plain: Path, target: Path) -> None:
    with plain.open("rb") as source, gzip.open(target, "wb", compresslevel=6) as out:
        shutil.copyfileobj(source, out)


def zipped(plain: Path, target: Path) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(plain, plain.name)


WRITERS: dict[str, Callable[[Path, Path], None]] = {
    "lz4": partial(in_blocks, b"", SPARK_BLOCK, lz4_block),
    "snappy": partial(in_blocks, b"\x82SNAPPY\0" + struct.pack(">II", 1, 1), SPARK_BLOCK, snappy_block),
    "lzf": partial(in_blocks, b"", LZF_BLOCK, lzf_block),
    "gz": gzipped,
    "zip": zipped,
}
