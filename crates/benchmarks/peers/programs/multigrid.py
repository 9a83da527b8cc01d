# Multigrid in PyTorch.
import torch
from torch.nn.functional import pad

WEIGHT = 6 / 7


def residual(u, f):
    p, i = pad(u, (1,) * 6), slice(1, -1)
    return f + (p[i, i, :-2] + p[i, i, 2:] + p[i, :-2, i] + p[i, 2:, i] + p[:-2, i, i] + p[2:, i, i]) - 6 * u


def smooth(u, f):
    return u + WEIGHT / 6 * residual(u, f)


def restrict(u, f):
    grid = residual(u, f)
    for _ in range(3):
        grid = (grid[:-2:2] + 2 * grid[1::2] + grid[2::2]).permute(1, 2, 0)
    return (grid / 16).contiguous()


def correct(u, coarse):
    for _ in range(3):
        twice = pad(coarse, (0, 0, 0, 0, 1, 1)).repeat_interleave(2, 0)
        coarse = (twice[1:-2] + twice[2:-1]).permute(1, 2, 0)
    return u + coarse / 8


def cycle(u, f):
    u = smooth(smooth(u, f), f)
    if len(u) > 1:
        coarse = restrict(u, f)
        u = correct(u, cycle(torch.zeros_like(coarse), coarse))
    return smooth(smooth(u, f), f)


def run(start, cycles, depth):
    f = start.view(((1 << depth) - 1,) * 3)
    u = torch.zeros_like(f)
    for _ in range(cycles):
        u = cycle(u, f)
    return u


DTYPE, FUSED = torch.float64, [smooth, restrict, correct]
