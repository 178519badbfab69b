"""A fix in plain torch. `Fix.code` quotes these functions, so they use nothing of floatviz."""

from functools import partial

import torch


def cast(value, dtype):
    if type(value) is tuple:
        return tuple(cast(item, dtype) for item in value)
    return value.to(dtype) if torch.is_tensor(value) and value.is_floating_point() else value


def cast_inputs(dtype, module, args, kwargs):
    return cast(args, dtype), {name: cast(value, dtype) for name, value in kwargs.items()}


def cast_output(dtype, module, args, output):
    return cast(output, dtype)


def is_kept(name, kept):
    return name in kept or name.startswith(tuple(f"{parent}." for parent in kept))


def keep_in_fp32(model, dtype, kept, strict, rounds_back):
    """Convert `model` to `dtype` in place, but for the `kept` modules, which compute in fp32.

    Their results stay in fp32, unless `rounds_back`, until a module of a `strict` class gets them.
    """
    converted = {}  # so that tied weights stay tied, where both have one dtype
    for name, module in model.named_modules():
        own = torch.float32 if is_kept(name, kept) else dtype
        for key, weight in list(module.named_parameters(recurse=False, remove_duplicate=False)):
            if (weight, own) not in converted:
                values = cast(weight.detach(), own)
                converted[weight, own] = torch.nn.Parameter(values, weight.requires_grad)
            setattr(module, key, converted[weight, own])
        for key, buffer in list(module.named_buffers(recurse=False, remove_duplicate=False)):
            setattr(module, key, cast(buffer, own))
        if is_kept(name, kept) or type(module).__name__ in strict:
            module.register_forward_pre_hook(partial(cast_inputs, own), with_kwargs=True)
        if rounds_back and name in kept:
            module.register_forward_hook(partial(cast_output, dtype))


def without_autocast(device, forward, *args, **kwargs):
    with torch.autocast(device, enabled=False):
        return forward(*args, **kwargs)


def keep_out_of_autocast(model, device, kept):
    """Make the `kept` modules of an fp32 `model` compute in fp32, even under autocast."""
    model.float()
    for name, module in model.named_modules():
        if is_kept(name, kept):
            module.register_forward_pre_hook(partial(cast_inputs, torch.float32), with_kwargs=True)
        if name and name in kept:
            module.forward = partial(without_autocast, device, module.forward)
