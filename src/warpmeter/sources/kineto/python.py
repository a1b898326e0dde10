"""The Python frames of a PyTorch trace: which are modules, and whose the others are."""

import re
import sys
from functools import lru_cache

_MODULE = "nn.Module: "
_FRAME = re.compile(r"(?P<file>.*)\((?P<line>\d{1,9})\): (?P<function>.*)")
_BUILT_IN = re.compile(r"<built-in (?:function|method) (\w+)(?: of ([\w.]+))?")
# PyTorch cuts the folders of `sys.path` off each file, so a library shows only by its name.
_LIBRARIES = {
    *("accelerate", "apex", "deepspeed", "diffusers", "einops", "flash_attn", "functorch"),
    *("lightning", "numpy", "peft", "pytorch_lightning", "timm", "torch", "torchaudio"),
    *("torchvision", "tqdm", "transformer_engine", "transformers", "triton", "vllm", "xformers"),
    *("PIL", "albumentations", "cv2", "datasets", "pandas", "scipy", "sglang", "tokenizers"),
    *("tensorboard", "torchmetrics", "trl", "wandb", "zmq"),
}
_GENERATED = ("site-packages/", "dist-packages/", "/torchinductor_")

Frame = tuple[str, str | None, int | None, str]
"""Its function, file, line and owner, as in `host_stacks`."""


def module_of(name: str) -> str | None:
    return name.removeprefix(_MODULE) if name.startswith(_MODULE) else None


def plain_frame(name: str) -> str:
    """Without the address of a built-in method's object, which makes each name new."""
    return name.partition(" object at ")[0] if name[:1] == "<" else name


@lru_cache(maxsize=1 << 16)
def frame_of(name: str) -> Frame:
    if built_in := _BUILT_IN.match(name):
        kind = f"{built_in[2]}." if built_in[2] not in (None, "type", "PyCapsule") else ""
        return kind + built_in[1], None, None, "python"
    if not (found := _FRAME.match(name)):
        return name, None, None, "python"
    file = found["file"]
    package = file.partition("/")[0].removesuffix(".py")
    if package in _LIBRARIES or any(part in file for part in _GENERATED):
        owner = "library"
    else:
        owner = "python" if package in sys.stdlib_module_names or file[:1] == "<" else "user"
    return found["function"], file, int(found["line"]), owner
