"""load.py PORT LOG UNTIL: Poisson load on serve.py, on loopback, until UNTIL s after the start."""

import asyncio
import random
import sys
import time
from pathlib import Path

import aiohttp

port, log, until = int(sys.argv[1]), sys.argv[2], time.time() + float(sys.argv[3])
random.seed(0)


async def main():
    while not Path(log + ".ready").exists():
        if time.time() > until:
            sys.exit("server never came up")
        await asyncio.sleep(0.1)
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as s:

        async def one():
            async with s.post(
                "/generate",
                json={
                    "prompt": [1] * random.randint(32, 600),
                    "max_tokens": random.randint(16, 128),
                },
            ) as r:
                await r.json()

        tasks = []
        while time.time() < until:
            tasks.append(asyncio.create_task(one()))
            await asyncio.sleep(random.expovariate(60 if int(time.time()) % 2 else 8))
        res = await asyncio.gather(*tasks, return_exceptions=True)
        print("load:", len(res), "requests,", sum(r is not None for r in res), "failed")
        await s.post("/shutdown")


asyncio.run(main())
