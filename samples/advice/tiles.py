"""Triton kernels with one fault each, beside their fixes.    Usage: tiles.py [REPEATS = 1] [PART]

Each pair's kernels are named NAME and NAME_fixed. PART is `tuning` or `left_out`: the model's
constants were chosen on the first alone. It prints their median times, and needs 6 GiB on a card of
compute capability 9.0.
"""

import statistics
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import tile_kernels as kernels
import torch
import triton

Launch = Callable[[str], Callable[..., object]]
"""Given the kernel's name, a function that launches it."""
HALF, BRAIN, FLOAT = torch.float16, torch.bfloat16, torch.float32


class Pair(NamedTuple):
    name: str
    cause: str
    faulty: Launch
    fixed: Launch
    harmless: bool = False
    """It has the symptom, but something else bounds it."""


@cache
def data(which: str, dtype: torch.dtype, *sizes: int) -> torch.Tensor:
    return torch.randn(sizes, device="cuda").to(dtype)


def launch(function, grid, tensors, *numbers, **settings) -> Launch:
    def named(name: str) -> Callable[..., object]:
        kernel = triton.jit(function, repr=lambda _: name)
        given = [data(*tensor) for tensor in tensors]
        return partial(kernel.run, *given, *numbers, grid=grid, warmup=False, **settings)

    return named


def tiled(function, dtype, m, n, k, bm, bn, bk, warps, stages, batch=1, result=None) -> Launch:
    tensors = ("a", dtype, batch * m * k), ("b", dtype, batch * k * n)
    tensors += (("c", result or dtype, batch * m * n),)
    grid = (m // bm, n // bn, batch)
    blocks = {"BLOCK_M": bm, "BLOCK_N": bn, "BLOCK_K": bk}
    return launch(function, grid, tensors, m, n, k, **blocks, num_warps=warps, num_stages=stages)


def attention(function, heads, length, width, bm, bn, warps, stages) -> Launch:
    tensors = [(name, HALF, heads * length * width) for name in "qkvo"]
    settings = {"D": width, "BM": bm, "BN": bn, "num_warps": warps, "num_stages": stages}
    return launch(function, (length // bm, heads), tensors, length, **settings)


def by_rows(function, dtype, rows, width, block, warps, result=None) -> Launch:
    tensors = ("x", dtype, rows * width), ("y", result or dtype, rows * width)
    return launch(function, (rows,), tensors, width, BLOCK=block, num_warps=warps)


square = partial(tiled, kernels.product, HALF, 4096, 4096, 4096)
skinny = partial(tiled, kernels.linear_gelu, BRAIN, 64, 32768, 8192)
shallow = partial(tiled, kernels.product, HALF, 16384, 8192, 64)
linear = partial(tiled, kernels.linear_gelu, BRAIN, 8192, 4096, 2048)
batched = partial(tiled, kernels.product, HALF, 1024, 1024, 1024, batch=32)
small = partial(tiled, kernels.product, HALF, 768, 768, 4096)
bytewise = partial(tiled, kernels.linear_int8, torch.int8, 4096, 4096, 8192, result=HALF)
distances = partial(tiled, kernels.distances, FLOAT, 4096, 4096, 2048)
convolution = partial(tiled, kernels.convolution, HALF, 32768, 512, 9 * 256)
full = partial(attention, kernels.attention, 32, 4096, 128)
causal = partial(attention, kernels.causal_attention, 64, 4096, 64)

# Triton's cache knows a build by its code and settings, not by its name. So no two here are alike.
TUNING = [
    Pair("attention_32", "small-tiles", full(32, 32, 4, 2), full(128, 128, 8, 3)),
    Pair("product_32", "small-tiles", square(32, 32, 32, 4, 3), square(128, 128, 64, 4, 3)),
    Pair("product_64", "small-tiles", square(64, 64, 32, 4, 3), square(256, 128, 64, 8, 3)),
    Pair("skinny", "small-tiles", skinny(64, 32, 128, 4, 4), skinny(64, 128, 128, 4, 4), True),
    Pair("product_1", "no-pipelining", square(128, 256, 64, 8, 1), square(128, 256, 64, 8, 3)),
    Pair(
        *("convolution_1", "no-pipelining"),
        convolution(128, 128, 32, 4, 1),
        convolution(128, 128, 32, 4, 4),
    ),
    Pair("shallow", "no-pipelining", shallow(128, 64, 64, 4, 1), shallow(128, 64, 64, 4, 2), True),
    Pair(
        *("softmax_wide", "local-memory"),
        by_rows(kernels.softmax, FLOAT, 4096, 32768, 32768, 4),
        by_rows(kernels.softmax, FLOAT, 4096, 32768, 32768, 16),
    ),
    Pair(
        *("softmax_thrice", "repeated-reads"),
        by_rows(kernels.softmax_thrice, FLOAT, 4096, 32768, 2048, 4),
        by_rows(kernels.softmax, FLOAT, 4096, 32768, 32768, 32),
    ),
    Pair(
        *("quantize_twice", "repeated-reads"),
        by_rows(kernels.quantize_twice, FLOAT, 8192, 16384, 1024, 4, torch.int8),
        by_rows(kernels.quantize, FLOAT, 8192, 16384, 16384, 16, torch.int8),
    ),
]
LEFT_OUT = [
    Pair("linear_32", "small-tiles", linear(32, 64, 32, 4, 3), linear(128, 256, 64, 8, 3)),
    Pair("batched_16", "small-tiles", batched(16, 64, 64, 4, 3), batched(128, 128, 64, 8, 3)),
    Pair("causal_16", "small-tiles", causal(16, 16, 2, 3), causal(128, 64, 4, 3)),
    Pair("distances_32", "small-tiles", distances(32, 32, 32, 2, 3), distances(128, 128, 32, 8, 3)),
    Pair("small", "small-tiles", small(64, 64, 64, 4, 4), small(128, 128, 64, 8, 4), True),
    Pair("linear_1", "no-pipelining", linear(256, 128, 64, 8, 1), linear(256, 128, 64, 8, 4)),
    Pair("int8_1", "no-pipelining", bytewise(128, 256, 128, 8, 1), bytewise(128, 256, 128, 8, 3)),
    Pair(
        *("rms_norm_twice", "repeated-reads"),
        by_rows(kernels.rms_norm_twice, BRAIN, 4096, 65536, 4096, 8),
        by_rows(kernels.rms_norm, BRAIN, 4096, 65536, 65536, 32),
    ),
    Pair(
        *("short_rows", "repeated-reads"),
        by_rows(kernels.rms_norm_twice, BRAIN, 65536, 2048, 1024, 4),
        by_rows(kernels.rms_norm, BRAIN, 65536, 2048, 2048, 4),
        harmless=True,
    ),
]
PARTS = {"tuning": TUNING, "left_out": LEFT_OUT}


def median_us(kernel: Callable[..., object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # The card is still clearing while the host queues the rest, so no launch cost is timed.
        data("cleared", torch.int8, 1 << 29).zero_()
        start.record()
        kernel()
        stop.record()
        times.append((start, stop))
    torch.cuda.synchronize()
    return 1e3 * statistics.median(start.elapsed_time(stop) for start, stop in times)


def main(repeats: int, parts: list[str]) -> None:
    print("kernel,cause,harmless,left_out,faulty_us,fixed_us")
    for part in parts:
        for pair in PARTS[part]:
            faulty = median_us(pair.faulty(pair.name), repeats)
            fixed = median_us(pair.fixed(f"{pair.name}_fixed"), repeats)
            kind = f"{pair.cause},{pair.harmless:d},{part == 'left_out':d}"
            print(f"{pair.name},{kind},{faulty:.2f},{fixed:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1, sys.argv[2:] or list(PARTS))
