"""What JAX's name of an operation says: `jit(step)/transpose(jvp(GPT))/Block_0/Dense_1/mul`."""

import re
from typing import NamedTuple

# A slash inside a transformation's brackets does not end its part.
_PART = re.compile(r"(?:[^/(]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))+")
_TRANSFORMED = re.compile(r"((?:\w+\()*)(.*?)\)*")
# What JAX adds for control flow, calls and an einsum's subscripts.
_NO_SCOPE = re.compile(
    r"while|body|cond|body_pred|scan|branch_\d+_fun|checkpoint|remat2?|rematted_computation"
    r"|\w*_call|p?jit|shard_map|custom_[jv][vj]p\w*|.*->.*|"
)


_RANGE = re.compile(r"(?:XlaModule:#[^#]*?hlo_module|Thunk:#[^#]*?hlo_op)=([^,#]+)[^#]*#")


def plain_ranges(path: str) -> str:
    """XLA's NVTX ranges by the name of their program or instruction alone."""
    return _RANGE.sub(r"\1", path)


class Named(NamedTuple):
    operator: str | None
    module: str | None
    """Flax and Haiku make a scope of each module, as `jax.named_scope` does of a block."""
    phase: str | None


def named(name: str, *, whole: bool = True) -> Named:
    """Unless it is `whole`, it is only the start of a name, and lacks the operator."""
    parts = _PART.findall(name.partition(";")[0])
    operator = parts.pop().partition("[")[0] if whole and parts and parts[-1][-1] != ")" else None
    scopes: list[str] = []
    for part in parts:
        wraps, scope = _TRANSFORMED.fullmatch(part).groups()  # type: ignore[union-attr]
        # Under checkpointing, the backward pass names the scopes of the forward pass once more.
        if "jvp(" in wraps and scope in scopes:
            del scopes[scopes.index(scope) :]
        if not wraps.endswith(("jit(", "pmap(")) and not _NO_SCOPE.fullmatch(scope):
            scopes.append(scope.replace("/", "."))
    marks = {"rematted_computation": "recompute", "transpose(": "backward", "jvp(": "forward"}
    phase = next((phase for mark, phase in marks.items() if mark in name), None)
    return Named(operator, ".".join(scopes) or None, phase)
