"""How many kernels each fit launches on an A100, counted from XLA's code for it. No GPU is needed.

    pip install "jax[cuda12]"
    python experiments/launches.py --ratings=DATA/movielens/1m.csv.gz

Starting the CUDA plugin without a device takes private calls of JAX, which may change.
"""

import re
from collections.abc import Callable, Sequence
from unittest import mock

import jax
import numpy as np
from absl import app, flags

import jaxrec
from jaxrec.methods.base import method_of
from jaxrec.methods.config import IterativeConfig
from jaxrec.methods.registry import config_named

_A100 = """platform_name: "CUDA" device_description_str: "A100" dnn_version_info {major: 9 minor: 8}
gpu_device_info {
  cuda_compute_capability {major: 8} core_count: 108 fpus_per_core: 64 clock_rate_ghz: 1.41
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_core_limit: 65536 registers_per_block_limit: 65536
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 166912
  shared_memory_per_core: 167936 l2_cache_size: 41943040
  device_memory_size: 85000000000 memory_bandwidth: 2039000000000
}"""


def count_launches(hlo: str) -> int:
    """The kernels and copies of a compiled program, with each loop's body as often as it runs."""
    bodies = dict(re.findall(r"^(?:ENTRY )?%?([\w.-]+) \(.*?\{\n(.*?)^\}", hlo, re.M | re.S))

    def count(name: str) -> int:
        total = 0
        for line in bodies[name].splitlines():
            if " while(" in line:
                if not (trips := re.search(r'known_trip_count":\{"n":"(\d+)', line)):
                    raise ValueError(f"The host would drive this loop: {line[:200]}")
                total += int(trips[1]) * count(re.findall(r"body=%?([\w.-]+)", line)[0])
            elif " call(" in line:
                total += count(re.findall(r"to_apply=%?([\w.-]+)", line)[0])
            else:
                total += bool(re.search(r" (fusion|custom-call|copy|sort)\(", line))
        return total

    return count(re.findall(r"^ENTRY %?([\w.-]+)", hlo, re.M)[0])


def compiled_for_a100(function: Callable, *arguments: object) -> jax.stages.Compiled:
    from jax._src import xla_bridge
    from jax._src.lib import xla_client

    if not xla_client.pjrt_plugin_initialized("cuda"):
        xla_client.initialize_pjrt_plugin("cuda")
    topology = xla_bridge._topology_factories["cuda"]("", target_config=_A100, topology="1x1x1")
    on_device = jax.sharding.make_single_device_sharding(topology._make_compile_only_devices()[0])
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(np.shape(x), jax.typeof(x).dtype, sharding=on_device),
        arguments,
    )
    return jax.jit(function).lower(*shapes).compile({"xla_gpu_autotune_level": 0})


def line_of(given: IterativeConfig, train: jaxrec.Feedback) -> str:
    """A trial counts as one more run on all of the feedback."""
    config, method = given.with_fallbacks(), method_of(given)
    data = method.prepare(config, train, None)

    def init(config: IterativeConfig, data: object) -> object:
        return method.init(config, data, jax.random.key(0), None)

    def step(config: IterativeConfig, state: object, data: object) -> object:
        return method.step(config, state, data, jax.random.key(1), None)

    first = compiled_for_a100(init, config, data)
    later = compiled_for_a100(step, config, jax.eval_shape(init, config, data), data)
    runs = [config.epochs, *[config.trial_epochs] * bool(given.open_weights)]
    once, each = (count_launches(program.as_text()) for program in (first, later))
    scratch = later.memory_analysis().temp_size_in_bytes / 1e6
    total = len(runs) * once + sum(runs) * each
    return f"| {config.name} | {each:,} | {sum(runs)} | {total:,} | {scratch:.0f} MB |"


def main(_: Sequence[str]) -> None:
    jax.config.update("jax_platforms", "cpu")
    jax.devices()
    train = jaxrec.read_feedback(flags.FLAGS.ratings).settled()
    print("| Method | Launches an epoch | Epochs | In all | Scratch |", "|---" * 5 + "|", sep="\n")
    with mock.patch.object(jax, "default_backend", lambda: "gpu"):
        for name in flags.FLAGS.models:
            print(line_of(config_named(name), train), flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("ratings", None, "A file of user, item, rating.", required=True)
    flags.DEFINE_list("models", "jpr,bpr,als,nmf", "Methods that have epochs.")
    app.run(main)
