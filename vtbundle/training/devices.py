"""Train on several devices under torchrun. Without it, each of these leaves things as they are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed, nn


def rank() -> int:
    """Return this process's number."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def join_processes() -> torch.device:
    """Meet the other processes, and return this one's device."""
    cuda = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if cuda else "cpu")
    if "WORLD_SIZE" in os.environ and not distributed.is_initialized():
        if cuda:
            torch.cuda.set_device(device)
        distributed.init_process_group("nccl" if cuda else "gloo")
    return device


def across_processes(network: nn.Module) -> nn.Module:
    """Return the network, wrapped so that all processes average their gradients."""
    return nn.parallel.DistributedDataParallel(network) if distributed.is_initialized() else network


@contextmanager
def first_process_first() -> Iterator[None]:
    """Have the other processes wait until the first has been through the block."""
    if rank():
        distributed.barrier()
    yield
    if distributed.is_initialized() and not rank():
        distributed.barrier()


def leave_processes() -> None:
    """Part from the others. Without the barrier, gloo sometimes aborts."""
    if distributed.is_initialized():
        distributed.barrier()
        distributed.destroy_process_group()
