"""A matrix product whose autotuner is offered nothing good, timed with do_bench beside cuBLAS."""

import tile_kernels
import torch
import triton

SIDE = 4096
CONFIGS = [
    triton.Config({"BLOCK_M": m, "BLOCK_N": n, "BLOCK_K": 32}, num_warps=4, num_stages=stages)
    for m, n, stages in ((16, 32, 3), (32, 64, 1), (32, 64, 3))
]
product = triton.autotune(CONFIGS, key=["M", "N", "K"])(triton.jit(tile_kernels.product))


def grid(settings: dict[str, int]) -> tuple[int, int]:
    return SIDE // settings["BLOCK_M"], SIDE // settings["BLOCK_N"]


a, b, c = (torch.randn(SIDE, SIDE, device="cuda", dtype=torch.float16) for _ in range(3))
ours = triton.testing.do_bench(lambda: product[grid](a, b, c, SIDE, SIDE, SIDE))
theirs = triton.testing.do_bench(lambda: torch.mm(a, b, out=c))
print(f"{ours:.3f} ms with {product.best_config}, against cuBLAS's {theirs:.3f} ms")
