"""From the flags for devices and processes to a mesh."""

import os
import sys
from typing import TYPE_CHECKING

import numpy as np
from absl.flags import FlagValues

from jaxrec.cli import process
from jaxrec.errors import InputError

if TYPE_CHECKING:
    from jax.sharding import Mesh


def mesh_of(flags: FlagValues) -> "Mesh | None":
    """Joins the other processes, if there are any. Call it before anything uses a device."""
    is_distributed = flags.distributed or flags.coordinator is not None
    if is_distributed:
        _join(flags)
    elif flags.processes is not None or flags.process_id is not None:
        raise InputError("--processes and --process_id need --coordinator.")
    elif flags.devices is None:
        return None
    import jax  # A few users' lists need no JAX.

    devices, asked = jax.devices(), flags.devices or "all"
    if asked == "all":
        return jax.sharding.Mesh(np.array(devices), "users")
    if is_distributed:
        raise InputError("Several processes use all their devices. Leave out --devices.")
    if not asked.isdecimal() or not 1 <= int(asked) <= len(devices):
        raise InputError(
            f"--devices must be all, or 1 to {len(devices)}, the number that JAX finds; got "
            f"{asked!r}. To try several on a CPU, set JAX_NUM_CPU_DEVICES."
        )
    return jax.sharding.Mesh(np.array(devices[: int(asked)]), "users")


def writes_output() -> bool:
    """Every process has the whole result, and the first writes it."""
    return "jax" not in sys.modules or sys.modules["jax"].process_index() == 0


def _join(flags: FlagValues) -> None:
    import jax

    # The library that links CPUs reports to descriptor 1, in the midst of our tables.
    sys.stdout = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    # JAX would listen on every interface, even for a run that stays on this host.
    is_local = (flags.coordinator or "").startswith(("localhost:", "127.0.0.1:", "[::1]:"))
    jax.config.update("jax_enable_preemption_service", False)  # It would take over SIGTERM.
    process.stop_in_time_when_told()
    try:
        jax.distributed.initialize(
            flags.coordinator,
            flags.processes,
            flags.process_id,
            coordinator_bind_address=flags.coordinator if is_local else None,
        )
    except ValueError as error:
        raise InputError(
            f"{error} Outside Slurm or a TPU slice, give --coordinator, --processes and "
            "--process_id."
        ) from error
