"""A rank of a job that shares one card: each of NCCL's collectives, and then steps of DDP."""

import os
import time

import torch
import torch.distributed as dist

RANK, RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
FLOATS, WIDTH, STEPS = 1 << 14, 256, 10
LATE_SECONDS = 0.02


def prepare(device: torch.device, backend: str = "nccl") -> tuple:
    # NCCL wants a card for each rank of a host. So each rank stands for a host, on the loopback.
    os.environ |= {"NCCL_HOSTID": f"host{RANK}", "NCCL_NET": "Socket", "NCCL_SOCKET_IFNAME": "lo"}
    os.environ |= {"NCCL_RAS_ENABLE": "0", "NCCL_RUNTIME_CONNECT": "0"}
    store = dist.FileStore(os.environ["MEETING_FILE"], RANKS)
    card = device if backend == "nccl" else None
    dist.init_process_group(backend, store=store, rank=RANK, world_size=RANKS, device_id=card)
    model = torch.nn.Linear(WIDTH, WIDTH, device=device)
    batch = torch.ones(64, WIDTH, device=device)
    model(batch).sum().backward()
    piece, whole = (torch.ones(n * FLOATS, device=device) for n in (1, RANKS))
    return dist.new_group(), piece, whole, torch.ones_like(whole), model, batch


def each_collective(second, piece, whole, other) -> None:
    dist.all_reduce(piece)
    dist.all_gather_into_tensor(whole, piece)
    dist.reduce_scatter_tensor(piece, whole)
    dist.broadcast(piece, 0)
    dist.reduce(piece, 0)
    dist.all_reduce(whole, group=second)
    dist.all_to_all_single(other, whole)
    dist.all_to_all_single(other, whole, [FLOATS] * RANKS, [FLOATS] * RANKS)
    if RANKS > 1:
        (dist.recv if RANK else dist.send)(piece, 1 - RANK)


def train(model, batch) -> None:
    model = torch.nn.parallel.DistributedDataParallel(model)
    for _ in range(STEPS):
        with torch.cuda.nvtx.range("step"):
            time.sleep(LATE_SECONDS * RANK)
            model(batch).sum().backward()
            torch.cuda.synchronize()


if __name__ == "__main__":
    prepared = prepare(torch.device("cuda", 0))
    each_collective(*prepared[:4])
    train(*prepared[4:])
    dist.destroy_process_group()
