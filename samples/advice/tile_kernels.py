"""The Triton kernels of tiles.py, which compiles each under several names."""

import triton.language as tl


def product(a, b, c, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr):
    rows = tl.program_id(2) * M + tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns, depth = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N), tl.arange(0, BLOCK_K)
    a += rows[:, None] * K + depth[None, :]
    b += (tl.program_id(2) * K + depth[:, None]) * N + columns[None, :]
    total = tl.zeros([BLOCK_M, BLOCK_N], tl.float32)
    for _ in range(0, K, BLOCK_K):
        total = tl.dot(tl.load(a), tl.load(b), total)
        a += BLOCK_K
        b += BLOCK_K * N
    tl.store(c + rows[:, None] * N + columns[None, :], total)


def linear_gelu(
    x, w, y, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr
):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    total = tl.zeros([BLOCK_M, BLOCK_N], tl.float32)
    for start in range(0, K, BLOCK_K):
        depth = start + tl.arange(0, BLOCK_K)
        inputs = tl.load(x + rows[:, None] * K + depth[None, :], mask=depth[None, :] < K, other=0)
        weights = tl.load(w + columns[None, :] * K + depth[:, None], depth[:, None] < K, other=0)
        total = tl.dot(inputs, weights, total)
    tl.store(y + rows[:, None] * N + columns[None, :], total * tl.sigmoid(1.702 * total))


def linear_int8(
    x, w, y, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr
):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    total = tl.zeros([BLOCK_M, BLOCK_N], tl.int32)
    for start in range(0, K, BLOCK_K):
        depth = start + tl.arange(0, BLOCK_K)
        inputs = tl.load(x + rows[:, None] * K + depth[None, :])
        total += tl.dot(inputs, tl.load(w + columns[None, :] * K + depth[:, None]))
    tl.store(y + rows[:, None] * N + columns[None, :], total * 0.01)


def distances(
    p, q, out, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr
):
    """Between vectors of length 1, in TF32."""
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    cosine = tl.zeros([BLOCK_M, BLOCK_N], tl.float32)
    for start in range(0, K, BLOCK_K):
        depth = start + tl.arange(0, BLOCK_K)
        left = tl.load(p + rows[:, None] * K + depth[None, :])
        cosine = tl.dot(left, tl.load(q + columns[None, :] * K + depth[:, None]), cosine)
    tl.store(out + rows[:, None] * N + columns[None, :], tl.sqrt(tl.abs(2 - 2 * cosine)))


def convolution(
    x, w, y, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr
):
    """3 x 3, over images of 64 x 64 pixels with 256 channels last."""
    pixels = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    filters, depth = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N), tl.arange(0, BLOCK_K)
    total = tl.zeros([BLOCK_M, BLOCK_N], tl.float32)
    for start in range(0, K, BLOCK_K):
        down, right = start // 256 // 3 - 1, start // 256 % 3 - 1
        row, column = pixels // 64 % 64 + down, pixels % 64 + right
        inside = (row >= 0) & (row < 64) & (column >= 0) & (column < 64)
        first = (pixels + 64 * down + right) * 256 + tl.multiple_of(start % 256, BLOCK_K)
        patch = tl.load(x + first[:, None] + depth[None, :], mask=inside[:, None], other=0)
        total = tl.dot(patch, tl.load(w + filters[None, :] * K + start + depth[:, None]), total)
    tl.store(y + pixels[:, None] * N + filters[None, :], total)


def attention(q, k, v, out, S, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    rows, d = tl.program_id(1) * S + tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, D)
    queries = tl.load(q + rows[:, None] * D + d[None, :])
    most, weight = tl.full([BM], -float("inf"), tl.float32), tl.zeros([BM], tl.float32)
    total = tl.zeros([BM, D], tl.float32)
    for start in range(0, S, BN):
        keys = tl.program_id(1) * S + start + tl.arange(0, BN)
        scores = tl.dot(queries, tl.load(k + keys[None, :] * D + d[:, None])) * 0.1275
        higher = tl.maximum(most, tl.max(scores, 1))
        p, kept = tl.exp2(scores - higher[:, None]), tl.exp2(most - higher)
        values = tl.load(v + keys[:, None] * D + d[None, :])
        total = tl.dot(p.to(tl.float16), values, total * kept[:, None])
        most, weight = higher, weight * kept + tl.sum(p, 1)
    tl.store(out + rows[:, None] * D + d[None, :], total / weight[:, None])


def causal_attention(q, k, v, out, S, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    rows, d = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, D)
    head = tl.program_id(1) * S * D
    queries = tl.load(q + head + rows[:, None] * D + d[None, :])
    most, weight = tl.full([BM], -float("inf"), tl.float32), tl.zeros([BM], tl.float32)
    total = tl.zeros([BM, D], tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BM, BN):
        keys = start + tl.arange(0, BN)
        scores = tl.dot(queries, tl.load(k + head + keys[None, :] * D + d[:, None])) * 0.18
        scores = tl.where(rows[:, None] >= keys[None, :], scores, -1e6)
        higher = tl.maximum(most, tl.max(scores, 1))
        p, kept = tl.exp2(scores - higher[:, None]), tl.exp2(most - higher)
        values = tl.load(v + head + keys[:, None] * D + d[None, :])
        total = tl.dot(p.to(tl.float16), values, total * kept[:, None])
        most, weight = higher, weight * kept + tl.sum(p, 1)
    tl.store(out + head + rows[:, None] * D + d[None, :], total / weight[:, None])


def softmax(x, y, N, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * N + columns, mask=columns < N, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(y + tl.program_id(0) * N + columns, powers / tl.sum(powers, 0), mask=columns < N)


def softmax_thrice(x, y, N, BLOCK: tl.constexpr):
    first = tl.program_id(0) * N + tl.arange(0, BLOCK)
    most, total = -float("inf"), 0.0
    for start in range(0, N, BLOCK):
        most = tl.maximum(most, tl.max(tl.load(x + first + start), 0))
    for start in range(0, N, BLOCK):
        total += tl.sum(tl.exp(tl.load(x + first + start) - most), 0)
    for start in range(0, N, BLOCK):
        tl.store(y + first + start, tl.exp(tl.load(x + first + start) - most) / total)


def rms_norm(x, y, N, BLOCK: tl.constexpr):
    places = tl.program_id(0) * N + tl.arange(0, BLOCK)
    row = tl.load(x + places)
    scale = tl.rsqrt(tl.sum((row * row).to(tl.float32), 0) / N + 1e-6)
    tl.store(y + places, row * scale.to(tl.bfloat16))


def rms_norm_twice(x, y, N, BLOCK: tl.constexpr):
    first = tl.program_id(0) * N + tl.arange(0, BLOCK)
    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, N, BLOCK):
        part = tl.load(x + first + start)
        squares += (part * part).to(tl.float32)
    scale = tl.rsqrt(tl.sum(squares, 0) / N + 1e-6)
    for start in range(0, N, BLOCK):
        tl.store(y + first + start, tl.load(x + first + start) * scale.to(tl.bfloat16))


def quantize(x, y, N, BLOCK: tl.constexpr):
    places = tl.program_id(0) * N + tl.arange(0, BLOCK)
    row = tl.load(x + places)
    tl.store(y + places, (row * (127 / tl.max(tl.abs(row), 0))).to(tl.int8))


def quantize_twice(x, y, N, BLOCK: tl.constexpr):
    first = tl.program_id(0) * N + tl.arange(0, BLOCK)
    largest = tl.zeros([BLOCK], tl.float32)
    for start in range(0, N, BLOCK):
        largest = tl.maximum(largest, tl.abs(tl.load(x + first + start)))
    scale = 127 / tl.max(largest, 0)
    for start in range(0, N, BLOCK):
        tl.store(y + first + start, (tl.load(x + first + start) * scale).to(tl.int8))
