"""Trains a model as it is first written. Usage: untuned.py vit|unet|layers [FIX...]

Each FIX adds the lines that `warpmeter try` prints for it.
"""

import sys
import time

import torch
from torch import nn

KIND, FIXES, WARMUP, STEPS = sys.argv[1], sys.argv[2:], 20, 100


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList(self.block(*sizes) for sizes in ((3, 64), (64, 128), (128, 256)))
        self.up = nn.ModuleList(self.block(*sizes) for sizes in ((384, 128), (192, 64)))
        self.head = nn.Conv2d(64, 10, 1)

    def block(self, before, after):
        return nn.Sequential(
            nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU()
        )

    def forward(self, x):
        skips = []
        for block in self.down:
            skips.append(x := block(nn.functional.max_pool2d(x, 2) if skips else x))
        for block, skip in zip(self.up, skips[-2::-1], strict=True):
            x = block(torch.cat([nn.functional.interpolate(x, scale_factor=2), skip], 1))
        return self.head(x)


if KIND == "vit":
    layer = nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True, norm_first=True)
    model = nn.Sequential(nn.TransformerEncoder(layer, 12), nn.Flatten(), nn.Linear(196 * 768, 10))
    shapes = (32, 196, 768), (32,)
elif KIND == "unet":
    model, shapes = UNet(), ((16, 3, 256, 256), (16, 256, 256))
else:
    layers = (
        part for _ in range(60) for part in (nn.Linear(256, 256), nn.LayerNorm(256), nn.GELU())
    )
    model, shapes = nn.Sequential(*layers, nn.Linear(256, 10)), ((256, 256), (256,))
model.cuda()
inputs, labels = torch.randn(shapes[0], device="cuda"), torch.randint(10, shapes[1], device="cuda")
optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused="fused_optimizer" in FIXES or None)

torch.backends.cudnn.benchmark = "cudnn_benchmark" in FIXES
if "tf32" in FIXES:
    torch.set_float32_matmul_precision("high")
if "channels_last" in FIXES:
    model.to(memory_format=torch.channels_last)
if {"compile", "cuda_graphs"} & {*FIXES}:
    mode = "reduce-overhead" if "cuda_graphs" in FIXES else None
    model.forward = torch.compile(model.forward, mode=mode)

for step in range(WARMUP + STEPS):
    if step == WARMUP:
        torch.cuda.synchronize()
        start = time.perf_counter()
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16, enabled="autocast" in FIXES):
        scores = model(inputs)
    loss = nn.functional.cross_entropy(scores.float(), labels)
    loss.backward()
    optimizer.step()
torch.cuda.synchronize()
print(f"step: {(time.perf_counter() - start) / STEPS * 1e3:.3f} ms")
