"""The PyTorch and CuPy peers, from host memory to host memory: arrays.py torch|cupy WORK ITEMS.

It follows the protocol in src/peers/external.rs.
"""
import sys
import time

import numpy as np

library, work, items = sys.argv[1], sys.argv[2], int(sys.argv[3])
PERIOD = 65521


def fill(array, which):
    period = 0.5 + (np.arange(PERIOD) * 40503 + 7919 * which) % PERIOD / PERIOD
    for start in range(0, items, PERIOD):
        array[start : start + PERIOD] = period[: items - start]


def formula(xp, a, b):
    return a + 3 * b if work == "triad" else xp.exp(-a) * xp.log(1 + b) + xp.sqrt(a * b) * xp.sin(a)


if library == "torch":
    import torch

    tensors = [torch.empty(items, dtype=torch.float32, pin_memory=True) for _ in range(3)]
    a, b, out = (tensor.numpy() for tensor in tensors)

    def run():
        x, y = (tensor.to("cuda", non_blocking=True) for tensor in tensors[:2])
        result = torch.add(x, y, alpha=3) if work == "triad" else formula(torch, x, y)
        tensors[2].copy_(result, non_blocking=True)
        torch.cuda.synchronize()

else:
    import cupy

    a, b, out = (np.empty(items, dtype=np.float32) for _ in range(3))
    fused = cupy.fuse(kernel_name=work)(lambda x, y: formula(cupy, x, y))

    def run():
        fused(cupy.asarray(a), cupy.asarray(b)).get(out=out)
        cupy.cuda.Device().synchronize()


fill(a, 0)
fill(b, 1)
run()
print("ready", flush=True)
for _ in sys.stdin:
    out.fill(np.nan)
    start = time.perf_counter()
    run()
    seconds = time.perf_counter() - start
    expected = formula(np, a[::251], b[::251])
    if np.isnan(out.min()) or not np.allclose(out[::251], expected, rtol=0, atol=1e-4):
        sys.exit("wrong result")
    print(seconds, flush=True)
