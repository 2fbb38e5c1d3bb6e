"""Finds the ranks of a job that PyTorch or JAX has started, which may leave no trace in the environment."""

import sys
from typing import Any, NamedTuple

from stoker.errors import Error


class _Job(NamedTuple):
    framework: str
    rank: int
    world_size: int


def rank_options(world_size: int | None, distributed: bool) -> dict[str, Any]:
    """The loader's options that such a job settles. Raises if its ranks would each read every row unasked."""
    if world_size is not None or not (job := _running_job()):
        return {}
    if distributed:
        return {"rank": job.rank, "world_size": job.world_size, "distributed": False}
    if job.world_size > 1:
        raise Error(
            f"{job.framework} has {job.world_size} ranks. Pass distributed=True to share the rows out "
            "among them, or world_size=1 for each to read them all."
        )
    return {}


def _running_job() -> _Job | None:
    if (group := sys.modules.get("torch.distributed")) and group.is_available() and group.is_initialized():
        return _Job("torch.distributed", group.get_rank(), group.get_world_size())
    if (group := sys.modules.get("jax.distributed")) and group.is_initialized():
        return _Job("jax.distributed", sys.modules["jax"].process_index(), sys.modules["jax"].process_count())
    return None
