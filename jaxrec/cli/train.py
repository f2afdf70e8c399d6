"""`jaxrec train`."""

from pathlib import Path

from absl.flags import FlagValues

import jaxrec
from jaxrec.cli import options
from jaxrec.cli.devices import mesh_of, writes_output
from jaxrec.cli.inputs import check_out, feedback_of
from jaxrec.errors import InputError
from jaxrec.methods.config import IterativeConfig
from jaxrec.training.checkpoints import discard


def train(flags: FlagValues) -> None:
    mesh = mesh_of(flags)
    start = None if flags.start_from is None else jaxrec.load(flags.start_from)
    config = options.config_of(flags, None if start is None else start.config)
    check_out(flags)
    checkpoint, out = flags.checkpoint, Path(flags.out).expanduser()
    if (
        checkpoint is None
        and isinstance(config, IterativeConfig)
        and (out.is_file() or not out.exists())
    ):
        checkpoint = f"{out}.checkpoint"
    if checkpoint is not None:
        check_out(flags, checkpoint)
        if Path(checkpoint).expanduser().resolve() == out.resolve():
            raise InputError("--checkpoint and --out must be different files.")
    model = jaxrec.fit(
        config,
        feedback_of(flags),
        seed=flags.seed,
        validation=flags.validation_fraction,
        patience=flags.patience,
        mesh=mesh,
        start_from=start,
        checkpoint=checkpoint,
        checkpoint_every=flags.checkpoint_every,
        resume=flags.resume,
    )
    if writes_output():
        model.save(flags.out)
        if checkpoint != flags.checkpoint:
            discard(checkpoint)
