"""Multiplies matrices in a module. Usage: running.py blocks | running.py forever"""

import sys
import time

import torch

model = torch.nn.Sequential(torch.nn.Linear(4096, 4096, bias=False), torch.nn.ReLU()).cuda()
inputs = torch.ones(4096, 4096, device="cuda")


@torch.no_grad()
def step():
    with torch.cuda.nvtx.range("step"):
        float(model(inputs).sum())


step()
if sys.argv[1] == "blocks":
    import warpmeter

    for steps in (5, 7):
        started = time.perf_counter()
        with warpmeter.record(sample=True, python=True):
            for _ in range(steps):
                step()
        print(f"the block and its summary took {time.perf_counter() - started:.2f} s")
        step()
else:
    print("started", flush=True)
    while True:
        step()
