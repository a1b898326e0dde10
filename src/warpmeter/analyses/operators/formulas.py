"""The FLOPs and bytes of each kind of work. `formulas.toml` says which operator is of which kind.

A formula raises TypeError or ValueError for arguments that it was not written for.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from math import prod
from typing import Any

import numpy as np

from warpmeter.analyses.operators.floors import Need
from warpmeter.support.operator_inputs import Tensor

# The unit that multiplies matrices of a type. Whether float32 ones use TF32 shows in their kernels.
_UNITS = {
    "float64": "tensor_fp64",
    "float32": "fp32",
    "float16": "tensor_fp16",
    "bfloat16": "tensor_bf16",
    "float8": "tensor_fp8",
    "int8": "tensor_int8",
}
_INDEX_BYTES = 8


class DependsOnDataError(Exception):
    """The work follows from a tensor's values, which are not recorded."""


def product(a: Tensor, b: Tensor, added: Tensor | None = None) -> Need:
    """Of matrices, batches of them, or vectors. Adding a bias is not counted as arithmetic."""
    inner, columns = a.sizes[-1], b.sizes[-1] if len(b.sizes) > 1 else 1
    results = prod(a.sizes[:-1]) * columns
    moved = size(a) + size(b) + size(added) + results * _each(a)
    weights = size(b) if len(b.sizes) == 2 else 0
    return Need("product", 2 * results * inner, moved, _unit(a), weights)


def convolution(
    x: Tensor,
    weight: Tensor,
    stride: list[int],
    padding: list[int],
    dilation: Sequence[int] = (1,),
    transposed: bool = False,
) -> Need:
    """Taps that fall on the padding count, as they do in every published figure."""
    (batch, _, *given), (channels, _, *taps) = x.sizes, weight.sizes
    each = np.broadcast_arrays(given, taps, stride, padding, dilation)
    length, tap, step, pad, gap = each
    reach = gap * (tap - 1) + 1 - 2 * pad
    places = int(
        np.prod((length - 1) * step + reach if transposed else (length - reach) // step + 1)
    )
    results = batch * places * (weight.sizes[1] if transposed else channels)
    # A stride beyond the filter skips part of the input.
    read = size(x) * min(places * prod(taps) / prod(given), 1)
    flops = 2 * batch * (prod(given) if transposed else places) * prod(weight.sizes)
    return Need("convolution", flops, read + size(weight) + results * _each(x), _unit(x))


def convolution_backward(
    grad: Tensor, x: Tensor, weight: Tensor, transposed: bool, wanted: list[bool]
) -> Need:
    """Each of the two gradients is as much work as the forward pass. The bias's is a `sum`."""
    of_input, of_weight = wanted[:2]
    places = prod((x if transposed else grad).sizes[2:])
    flops = 2 * x.sizes[0] * places * prod(weight.sizes) * (of_input + of_weight)
    read = min(places * prod(weight.sizes[2:]) / prod(x.sizes[2:]), 1)
    moved = size(x) * (of_input + read * of_weight) + size(weight) * (of_input + of_weight)
    return Need("convolution", flops, size(grad) + moved, _unit(x))


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = False,
    backward: bool = False,
    *,
    length_axis: int = 2,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    window: int | None = None,
) -> Need:
    """In one fused call, which never stores the scores and skips those that are masked by place."""
    if lengths is not None and lengths.sizes:
        raise DependsOnDataError
    queries, keys = q.sizes[length_axis], k.sizes[length_axis]
    heads = prod(q.sizes[:-1]) // queries
    reach = min(keys, window) if window is not None and window > 0 else keys
    side = min(queries, reach)
    scores = heads * (queries * reach - causal * side * (side - 1) // 2)
    first, second = 2 * scores * q.sizes[-1], 2 * scores * v.sizes[-1]
    moved = size(q) + size(k) + size(v) + heads * queries * v.sizes[-1] * _each(q)
    if not backward:
        return Need("attention", first + second, moved + size(bias), _unit(q))
    flops = 3 * first + 2 * second
    return Need("attention", flops, 2 * moved + size(bias), _unit(q), repeated_flops=first)


def elementwise(*arguments: Any, operands: int, result: str = "widest", flops: int = 1) -> Need:
    """Numbers are free, and a tensor after the operands is `out`."""
    tensors = [one for one in arguments[:operands] if isinstance(one, Tensor)]
    count = prod(np.broadcast_shapes(*(one.sizes for one in tensors)))
    # As in PyTorch, a tensor of no dimensions decides no type, nor an integer beside a float.
    widest = max(tensors, key=lambda t: (bool(t.sizes), "float" in str(t.type), _each(t)))
    each = {"widest": _each(widest), "first": _each(tensors[0]), "bool": 1}[result]
    return _plain(flops * count, sum(map(size, tensors)) + count * each, widest)


def passes(*arguments: Any, times: list[float], flops: int = 1, masked: bool = False) -> Need:
    """`times` says how often each argument's size is read or written. Small extras are left out."""
    first = list(_tensors(arguments[0]))
    count = sum(prod(one.sizes) for one in first)
    moved = sum(n * size(one) for n, one in zip(times, arguments, strict=False) if n)
    return _plain(flops * count, moved + masked * count, first[0])


def reduction(x: Tensor, dimensions: Any = None) -> Need:
    axes = [dimensions] if type(dimensions) is int else dimensions
    along = prod(x.sizes[axis] for axis in axes) if isinstance(axes, list) and axes else 0
    return _plain(prod(x.sizes), size(x) + (size(x) / along if along else _each(x)), x)


def pooling(x: Tensor, window: list[int], stride: list[int], indices: bool = False) -> Need:
    """Without the results at the edge that padding adds."""
    window, stride = (one * (len(x.sizes[2:]) // len(one)) for one in (window, stride or window))
    given = x.sizes[-len(window) :]
    places = prod(max((n - w) // s + 1, 1) for n, w, s in zip(given, window, stride, strict=True))
    results = prod(x.sizes[: -len(window)]) * places
    moved = size(x) + results * (_each(x) + _INDEX_BYTES * indices)
    return _plain(results * prod(window), moved, x)


def resizing(x: Tensor, sizes: list[int]) -> Need:
    results = prod(x.sizes[: -len(sizes)]) * prod(sizes)
    return _plain(max(results, prod(x.sizes)), size(x) + results * _each(x), x)


def lookup(table: Tensor, dimension: int, index: Tensor, whole_rows: bool = False) -> Need:
    """How many of the indices differ is not known, so what they point at may all be in a cache."""
    row = prod(table.sizes) // table.sizes[dimension] if whole_rows else 1
    return _plain(0, size(index) + prod(index.sizes) * row * _each(table), table)


def fused(*arguments: Any) -> Need:
    """A kernel of `torch.compile`. It takes whole buffers, and then how many elements it covers."""
    tensors = list(_tensors(list(arguments)))
    counts = [one for one in arguments if type(one) is int]
    covered = prod(counts) if counts else np.inf
    moved = sum(min(size(one), covered * _each(one)) for one in tensors)
    return _plain(min(covered, max(prod(one.sizes) for one in tensors)), moved, tensors[0])


def size(argument: Any) -> int:
    """The bytes of a tensor or a list of them."""
    sizes = [one.bytes for one in _tensors(argument)]
    if None in sizes:
        raise ValueError("a tensor's type is unknown")
    return sum(filter(None, sizes))


def _tensors(argument: Any) -> Iterator[Tensor]:
    return (
        x for x in (argument if isinstance(argument, list) else [argument]) if type(x) is Tensor
    )


def _each(tensor: Tensor) -> int:
    return _bytes_of(tensor.type)


@cache
def _bytes_of(kind: str | None) -> int:
    return size(Tensor(kind, ()))


def _unit(tensor: Tensor) -> str:
    return _UNITS[str(tensor.type).partition("_")[0]]


def _plain(flops: float, moved: float, like: Tensor) -> Need:
    """Its family is the one in `formulas.toml`."""
    return Need("", flops, moved, "fp64" if like.type == "float64" else "fp32")
