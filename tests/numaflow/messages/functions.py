"""The user's containers: `functions.py NAME TAG` is what the image NAME:TAG runs.

A message is a list of numbers with commas between them, then the tag of each function that it has
passed. This runs inside pods, with Numaflow's SDK and without the rest of the tests.
"""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Any

from pynumaflow import mapper, reducer, sinker

NAME, TAG = sys.argv[1:]

_turn = asyncio.Lock()


async def take_time() -> None:
    """Spend $SECONDS_EACH on one message at a time, however many Numaflow hands over at once."""
    async with _turn:
        await asyncio.sleep(float(os.environ.get("SECONDS_EACH", "0")))


async def stamp(keys: list[str], datum: Any) -> Any:
    await take_time()
    return mapper.Messages(mapper.Message(b"%s %s" % (datum.value, TAG.encode()), keys))


async def crash(keys: list[str], datum: Any) -> Any:
    """Bad code as it usually is: it starts well, and fails on the first message."""
    raise ValueError(f"cannot handle {datum.value!r} with the keys {keys}")


async def gather(keys: list[str], datums: AsyncIterable[Any], _window: Any) -> Any:
    numbers = b",".join([datum.value.split()[0] async for datum in datums])
    return reducer.Messages(reducer.Message(b"%s %s" % (numbers, TAG.encode()), keys))


async def record(datums: AsyncIterable[Any]) -> Any:
    """Append a line for each message, before Numaflow hears that it is done."""
    child = os.environ.get("NUMAFLOW_PIPELINE_NAME") or os.environ["NUMAFLOW_MONO_VERTEX_NAME"]
    responses = sinker.Responses()
    with Path(os.environ["RECORD"]).open("ab", buffering=0) as file:
        async for datum in datums:
            await take_time()
            file.write(
                b"%f %s %s %s\n" % (time.monotonic(), child.encode(), datum.value, TAG.encode())
            )
            responses.append(sinker.Response.as_success(datum.id))
    return responses


_SERVERS = {
    "stamp": (mapper.MapAsyncServer, stamp),
    "crash": (mapper.MapAsyncServer, crash),
    "gather": (reducer.ReduceAsyncServer, gather),
    "record": (sinker.SinkAsyncServer, record),
}

if __name__ == "__main__":
    server, function = _SERVERS[NAME]
    server(function).start()
