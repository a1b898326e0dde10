"""Serves an LLM over HTTP on loopback. Usage: serve.py PORT fork|spawn LOG"""

import asyncio
import itertools
import multiprocessing
import sys
import threading
import time
from pathlib import Path

import engine
from aiohttp import web


async def main(port, method, logpath):
    ctx = multiprocessing.get_context(method)
    inbox, outbox = ctx.Queue(), ctx.Queue()
    proc = ctx.Process(
        target=engine.run, args=(inbox, outbox, logpath), name="EngineCore", daemon=True
    )
    proc.start()
    outbox.get(timeout=60)
    loop, waiting, ids, stop = asyncio.get_running_loop(), {}, itertools.count(), asyncio.Event()

    def pump():
        while True:
            i, out = outbox.get()
            loop.call_soon_threadsafe(waiting.pop(i).set_result, out)

    async def generate(request):
        body = dict(await request.json(), id=next(ids))
        waiting[body["id"]] = done = loop.create_future()
        inbox.put(body)
        return web.json_response({"tokens": await done})

    async def shutdown(request):
        stop.set()
        return web.Response()

    threading.Thread(target=pump, daemon=True).start()
    app = web.Application()
    app.add_routes([web.post("/generate", generate), web.post("/shutdown", shutdown)])
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    Path(logpath + ".ready").touch()
    print("serving at", time.time(), flush=True)
    await stop.wait()
    inbox.put(None)
    proc.join(10)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2], sys.argv[3]))
