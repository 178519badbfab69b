"""A training run in real torch, from the same weights and on the same batches as the simulated."""

from collections.abc import Iterator
from contextlib import nullcontext

import torch
from torch import nn

from floatviz.device.hardware import DTYPES, computing_in
from floatviz.device.records import Progress, Slices
from floatviz.simulate.training.history import frame_steps
from floatviz.simulate.training.idioms import Idiom
from floatviz.simulate.training.optimizer import BETA_1
from floatviz.simulate.training.tasks import Setup, pixels

_ACTIVATIONS = {"tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


def network(setup: Setup) -> nn.Sequential:
    """In fp32, with its first weights."""
    modules: list[nn.Module] = []
    for rows, columns in setup.shapes:
        modules += [nn.Linear(rows - 1, columns), _ACTIVATIONS[setup.activation]()]
    model = nn.Sequential(*modules[:-1])
    model.load_state_dict({name: torch.tensor(x) for name, x in setup.state_dict().items()})
    return model


def run(setup: Setup, idiom: Idiom, kind: str) -> Slices[list[float]]:
    """The whole picture's loss at each of the simulation's frames."""
    losses, frames, every = [], frame_steps(setup.steps), _losses(setup, idiom, kind)
    for step in frames:
        with computing_in(idiom.format, kind):  # which must end before each pause
            losses.append(next(every))
        yield Progress(step / setup.steps, losses)
    return losses


def _losses(setup: Setup, idiom: Idiom, kind: str) -> Iterator[float]:
    low = DTYPES[idiom.format]
    kept = torch.float32 if idiom.autocast else low
    model = network(setup).to(kind, kept)
    optimizer: torch.optim.Optimizer
    if setup.optimizer == "adam":
        optimizer = torch.optim.Adam(model.parameters(), eps=setup.epsilon)
    else:
        optimizer = torch.optim.SGD(model.parameters(), momentum=BETA_1)
    scaler = torch.amp.GradScaler(kind, enabled=idiom.scaler)

    def loss_of(places: torch.Tensor, colours: torch.Tensor) -> torch.Tensor:
        with torch.autocast(kind, low) if idiom.autocast else nullcontext():
            return nn.functional.mse_loss(model(places.to(kept)).float(), colours)

    places, colours = (torch.tensor(part, device=kind) for part in setup.batches())
    whole = [torch.tensor(part, device=kind) for part in pixels()]
    frames = set(frame_steps(setup.steps))
    for step in range(setup.steps + 1):
        if step > 0:
            batch = (step - 1) % len(places)
            optimizer.param_groups[0]["lr"] = setup.rate_at(step)
            optimizer.zero_grad()
            scaler.scale(loss_of(places[batch], colours[batch])).backward()
            scaler.step(optimizer)
            scaler.update()
        if step in frames:
            yield loss_of(*whole).item()
