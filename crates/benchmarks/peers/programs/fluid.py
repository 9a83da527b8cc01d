# The particle fluid in PyTorch. Each particle's three runs of neighbours are padded to the longest run.
import torch

REST_DENSITY, STIFFNESS, VISCOSITY, GRAVITY, STEP = 4.85, 12.0, 0.4, 0.5, 0.02


def neighbours(particles, first, end, slots):
    index = first[:, :, None] + slots
    is_real = index < end[:, :, None]
    index = index.clamp(max=len(particles) - 1)
    dx, dy = (particles[:, axis, None, None] - particles[:, axis][index] for axis in (0, 1))
    return index, is_real, dx, dy


def pressures_of(particles, first, end, slots):
    _, is_real, dx, dy = neighbours(particles, first, end, slots)
    density = ((1 - dx * dx - dy * dy).clamp(min=0) ** 3 * is_real).sum((1, 2))
    return STIFFNESS * (density - REST_DENSITY).clamp(min=0)


def advance(particles, pressures, first, end, slots, width, height):
    index, is_real, dx, dy = neighbours(particles, first, end, slots)
    distance = (dx * dx + dy * dy).sqrt()
    nearness = (1 - distance) * (is_real & (distance > 0) & (distance < 1))
    push = (pressures[:, None, None] + pressures[index]) * nearness * nearness / distance.clamp(min=1e-30)
    positions, velocities = [], []
    for axis, (apart, weight, cells) in enumerate([(dx, 0.0, width), (dy, GRAVITY, height)]):
        position, velocity = particles[:, axis], particles[:, axis + 2]
        drag = VISCOSITY * nearness * (velocity[index] - velocity[:, None, None])
        force = (push * apart + drag).sum((1, 2)) - weight
        positions.append((position + STEP * (velocity + STEP * force)).clamp(1.0, cells - 1.01))
        velocities.append((positions[axis] - position) / STEP)
    return torch.stack(positions + velocities, 1)


def run(start, steps, width, height):
    particles = start.view(-1, 4)
    rows = torch.tensor([-width, 0, width], device=start.device)
    every_cell = torch.arange(width * height + 1, device=start.device, dtype=torch.int32)
    for _ in range(steps):
        cells, order = (particles[:, 1].int() * width + particles[:, 0].int()).sort(stable=True)
        particles, offsets = particles[order], torch.searchsorted(cells, every_cell)
        first, end = offsets[cells[:, None] + rows - 1], offsets[cells[:, None] + rows + 2]
        slots = torch.arange(int((end - first).max()), device=start.device)
        pressures = pressures_of(particles, first, end, slots)
        particles = advance(particles, pressures, first, end, slots, width, height)
    return particles


DTYPE, FUSED = torch.float32, [pressures_of, advance]
