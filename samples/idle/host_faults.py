"""Trains a model ten times, each with another fault on the host, in an NVTX range of its name.

Usage: host_faults.py [FAULT...]
"""

import io
import itertools
import json
import logging
import re
import sys
import threading
import time

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

SECONDS = 1.2
DEVICE, WIDTH = ("cuda", 2048) if torch.cuda.is_available() else ("cpu", 32)
TEXT = "the quick brown fox jumps over the lazy dog " * 1500

model = nn.Sequential(*(nn.Linear(WIDTH, WIDTH) for _ in range(4))).to(DEVICE)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
batch = torch.randn(WIDTH, WIDTH, device=DEVICE)
log = logging.getLogger("train")


class Photos(Dataset):
    def __len__(self):
        return 1 << 16

    def __getitem__(self, index):
        image = np.random.default_rng(index).normal(size=(3, 224, 224))
        return torch.from_numpy(np.tanh(image).astype(np.float32)[:, 0, :8])


class Remote(Photos):
    def __getitem__(self, index):
        time.sleep(0.006)
        return torch.zeros(8)


def tokenize(text):
    pieces = {}
    for word in re.findall(r"\w+", text):
        for start in range(len(word)):
            pieces[word[start : start + 2]] = start
    return pieces


def log_metrics(history):
    for _ in range(4):
        log.info("%s", json.dumps(history, indent=1))


def remember(history):
    history.append([[] for _ in range(40_000)])
    del history[:-40]


def throttle(*_):
    time.sleep(0.02)


def read_loss(loss):
    return float(loss)


def save_checkpoint():
    torch.save(list(range(300_000)), io.BytesIO())


def free_memory():
    torch.empty(1 << 30 if DEVICE == "cuda" else 1, device=DEVICE)
    torch.cuda.empty_cache()


def watch(stopped):
    while not stopped:
        sum(range(1000))


def train(name, after=lambda _: None, batches=None):
    with torch.cuda.nvtx.range(name):
        end = time.perf_counter() + SECONDS
        for _ in batches or itertools.count():
            with torch.cuda.nvtx.range("step"):
                loss = model(batch).square().mean()
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
                after(loss.detach())
            if time.perf_counter() > end:
                break
    torch.cuda.synchronize()


def with_logging(name):
    log.addHandler(logging.StreamHandler(io.StringIO()))
    log.setLevel(logging.INFO)
    history = [{"step": step, "loss": step / 7} for step in range(1500)]
    train(name, lambda _: log_metrics(history))


def with_garbage(name):
    history = []
    train(name, lambda _: remember(history))


def with_hook(name):
    with model[1].weight.register_hook(throttle):
        train(name)


def with_thread(name):
    stopped = []
    threading.Thread(target=watch, args=(stopped,)).start()
    train(name)
    stopped.append(True)


FAULTS = {
    "transform": lambda name: train(name, batches=DataLoader(Photos(), 12)),
    "workers": lambda name: train(name, batches=DataLoader(Remote(), 12, num_workers=2)),
    "tokenizer": lambda name: train(name, lambda _: tokenize(TEXT * 2)),
    "logging": with_logging,
    "garbage": with_garbage,
    "hook": with_hook,
    "loss": lambda name: train(name, read_loss),
    "checkpoint": lambda name: train(name, lambda _: save_checkpoint()),
    "cache": lambda name: train(name, lambda _: free_memory()),
    "thread": with_thread,
}

if __name__ == "__main__":
    train("warmup", batches=range(5))
    for fault in sys.argv[1:] or FAULTS:
        FAULTS[fault](fault)
