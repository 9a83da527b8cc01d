"""The PyTorch peer for sums of floats that are the same in every run: index_add.py ITEMS BINS.

It follows the protocol in src/peers/external.rs.
"""
import sys
import time

import torch

items, bins = int(sys.argv[1]), int(sys.argv[2])
torch.use_deterministic_algorithms(True)
cells = torch.randint(bins, (items,), dtype=torch.int32, device="cuda")
values = torch.rand(items, device="cuda") * 2 - 1
grid, total = torch.zeros(bins, device="cuda"), values.sum(dtype=torch.float64).item()
print("ready", flush=True)
for _ in sys.stdin:
    grid.zero_()
    torch.cuda.synchronize()
    start = time.perf_counter()
    grid.index_add_(0, cells, values)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    if abs(grid.sum(dtype=torch.float64).item() - total) > 1:
        sys.exit("wrong result")
    print(seconds, flush=True)
