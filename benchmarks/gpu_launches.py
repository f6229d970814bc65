"""Launches and syncs at the papers' size. Start it with `python -m support.stand_in_gpu`."""

from askfit.nets.device import choose_device
from support.configs import load_config
from support.gpu_work import query_step, worst_generation
from support.stand_in_gpu.device import counting

config, device = load_config("paper"), choose_device("cuda", threads=1)
work = {
    "A step of the query network": query_step(config.quosr, "query", device),
    "A generation of evolution, at its worst": worst_generation(config.srne, device),
}
work["A step of the query network"]()  # Its first step also makes the optimiser's state.
for name, run in work.items():
    with counting() as counts:
        run()
    print(
        f"{name}: {counts.launches.total()} launches and {counts.syncs.total()} syncs", flush=True
    )
