# Conjugate gradients in PyTorch.
import torch


def iterate(x, residual, direction, norm):
    padded = torch.nn.functional.pad(direction, (1, 1, 1, 1))
    applied = 4 * direction - padded[1:-1, :-2] - padded[1:-1, 2:] - padded[:-2, 1:-1] - padded[2:, 1:-1]
    length = norm / (direction * applied).sum()
    x, residual = x.addcmul(length, direction), residual.addcmul(-length, applied)
    smaller = (residual * residual).sum()
    return x, residual, residual.addcmul(smaller / norm, direction), smaller


def run(start, iterations, side):
    sources = start.view(side, side)
    state = torch.zeros_like(sources), sources, sources.clone(), (sources * sources).sum()
    for _ in range(iterations):
        state = iterate(*state)
    return state[0]


DTYPE, FUSED = torch.float64, [iterate]
