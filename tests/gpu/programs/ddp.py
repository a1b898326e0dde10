"""Trains without end under torchrun. Gloo lets all its ranks share one card."""

import time

import torch
from torch import distributed, nn

distributed.init_process_group("gloo")
layers = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 256))
model = nn.parallel.DistributedDataParallel(layers.cuda())
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(64, 256, device="cuda")
while True:
    time.sleep(0.02)
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()
