# The plasma in PyTorch. Charge is added up in float64, as sums in float32 lose the field.
import torch

CELLS, STEP = 256, 0.1


def locate(position):
    return position.long() % CELLS, position.frac()


def field_of(position):
    cell, far = locate(position)
    grid = torch.zeros(CELLS, dtype=torch.float64, device=position.device)
    grid.index_add_(0, cell, (1 - far).double())
    grid.index_add_(0, (cell + 1) % CELLS, far.double())
    flux = (1 - grid * (CELLS / len(position))).cumsum(0).float()
    return 0.5 * (flux.roll(1) + flux) - flux.mean()


def push(position, velocity, field):
    cell, far = locate(position)
    velocity = velocity - STEP * (field[cell] * (1 - far) + field[(cell + 1) % CELLS] * far)
    return (position + STEP * velocity) % CELLS, velocity


def run(start, steps):
    position, velocity = start.view(-1, 2).T.contiguous()
    for _ in range(steps):
        position, velocity = push(position, velocity, field_of(position))
    return torch.stack([position, velocity], 1)


DTYPE, FUSED = torch.float32, [field_of, push]
