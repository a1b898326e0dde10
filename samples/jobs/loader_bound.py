"""Trains ResNet-50 on batches that it makes itself. Usage: loader_bound.py [STEPS] [BATCH]"""

import statistics
import sys
import time

import numpy as np
import torch
import torchvision

STEPS = int(sys.argv[1]) if sys.argv[1:] else 30
BATCH = int(sys.argv[2]) if sys.argv[2:] else 128


class Photos(torch.utils.data.Dataset):
    def __len__(self):
        return BATCH * STEPS

    def __getitem__(self, index):
        pixels = np.random.default_rng(index).integers(0, 256, (224, 224, 3), np.uint8)
        image = torch.from_numpy(pixels).permute(2, 0, 1).float().div(255)
        return image.sub(0.45).div(0.22), index % 1000


model = torchvision.models.resnet50().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
ends = []
for images, labels in torch.utils.data.DataLoader(Photos(), batch_size=BATCH):
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = torch.nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
    loss.backward()
    optimizer.step()
    float(loss.detach())
    ends.append(time.perf_counter())
print(f"step: {1e3 * statistics.median(np.diff(ends)[STEPS // 5 :]):.2f} ms")
