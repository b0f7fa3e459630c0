import asyncio
import json
import os
import shutil
import time
from contextlib import asynccontextmanager

import pytest

from mcp import ClientSession, StdioServerParameters, stdio_client

TOOLS = {
    "analyze": {},
    "show": {"part": "stage", "id": 0},
    "simulate": {"executors": [2, "150%"]},
    "tune": {"goal": "cost"},
    "check": {"max_wall": "1s"},
}


@pytest.fixture
def root(tmp_path, testdata):
    (tmp_path / "logs").mkdir()
    for log in ["demo", "failed", "secrets"]:
        shutil.copy(testdata / f"jobs/{log}.zstd", tmp_path / "logs")
    shutil.copy(testdata / "jobs/gc.zstd", tmp_path / "outside.zstd")
    return tmp_path / "logs"


@asynccontextmanager
async def client(command, *arguments):
    server = StdioServerParameters(command=command, args=["mcp", *map(str, arguments)])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield session


async def ask(session, tool, **arguments):
    result = await session.call_tool(tool, arguments)
    [content] = result.content
    assert not result.is_error and len(content.text.encode()) < 20_000, content.text[:500]
    return json.loads(content.text)


async def refusal(session, tool, **arguments):
    result = await session.call_tool(tool, arguments)
    assert result.is_error, (tool, arguments)
    return result.content[0].text


def test_every_tool_answers_briefly_for_every_log(command, root, million_tasks):
    async def scenario():
        async with client(command, root, million_tasks.parent) as session:
            tools = (await session.list_tools()).tools
            assert {tool.name for tool in tools} == {*TOOLS, "list_applications", "compare"}
            assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
            assert all("log" in tool.input_schema["required"] for tool in tools if tool.name != "list_applications")
            logs = [entry["log"] for entry in (await ask(session, "list_applications"))["applications"]]
            assert len(logs) == 4
            for log in logs:
                answers = [await ask(session, tool, log=log, **arguments) for tool, arguments in TOOLS.items()]
                answers.append(await ask(session, "compare", log=log, baseline="demo.zstd"))
                assert "hunter2" not in json.dumps(answers)
            failed = await ask(session, "analyze", log="failed.zstd")
            assert next(iter(failed)) == "verdict" and failed["diagnosis"]["failure"]["code"]["place"] == "jobs.py:94"
            first = await ask(session, "analyze", log=str(million_tasks), section="stages")
            [cut, *_] = first["more"]["cut"]
            second = await ask(session, "analyze", log=str(million_tasks), section=cut["section"], offset=cut["offset"])
            assert first["stages"][-1]["core_ms"] >= second["stages"][0]["core_ms"] and first["stages"] != second["stages"]
            for prompt in (await session.list_prompts()).prompts:
                assert "demo.zstd" in (await session.get_prompt(prompt.name, {"log": "demo.zstd"})).messages[0].content.text

    asyncio.run(scenario())


def test_nothing_outside_the_roots_is_opened(command, root):
    outside = root.parent / "outside.zstd"
    (root / "link.zstd").symlink_to(outside)
    (root / "folder").mkdir()
    (root / "folder/inner").symlink_to(outside)
    os.mkfifo(root / "pipe")

    async def scenario():
        async with client(command, root) as session:
            for log in [str(outside), "../outside.zstd", "link.zstd", "folder", f"file://{outside}", "../nowhere", "pipe", "http://127.0.0.1:1/"]:
                for tool, arguments in TOOLS.items():
                    assert "outside the roots" in await refusal(session, tool, log=log, **arguments)
                for tool, name, value in [("compare", "baseline", log), ("check", "baseline", log), ("tune", "history", [log]), ("simulate", "history", [log])]:
                    assert "outside the roots" in await refusal(session, tool, log="demo.zstd", **{name: value})
            assert "does not exist" in await refusal(session, "analyze", log="-")
            assert "max_wal" in await refusal(session, "check", log="demo.zstd", max_gc="90%", max_wal="1s")
            assert len((await ask(session, "list_applications"))["applications"]) == 3

    asyncio.run(scenario())


def test_a_run_is_kept_until_its_file_changes(command, root):
    log = root / "demo.zstd"

    async def scenario():
        async with client(command, root) as session:
            first = await ask(session, "analyze", log="demo.zstd")
            # Bytes that change behind the same size and time can only go unseen if the file is not read again.
            before = log.stat()
            log.write_bytes(bytes(before.st_size))
            os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
            assert await ask(session, "analyze", log="demo.zstd") == first
            shutil.copy(root / "failed.zstd", log)
            os.utime(log, (time.time(), time.time() + 5))
            assert "diagnosis" in await ask(session, "analyze", log="demo.zstd")

    asyncio.run(scenario())


def test_redaction_covers_the_listing_the_answers_and_the_errors(command, root):
    async def scenario():
        async with client(command, root, "--redact") as session:
            listing = await ask(session, "list_applications")
            logs = [entry["log"] for entry in listing["applications"]]
            answers = [await ask(session, tool, log=log, **arguments) for log in logs for tool, arguments in TOOLS.items()]
            answers += [await ask(session, "compare", log=logs[0], baseline=logs[1]), await refusal(session, "analyze", log=".")]
            text = json.dumps([listing, answers])
            assert [name for name in ["orders", "customer", "parse_amount", str(root)] if name in text] == []

    asyncio.run(scenario())
