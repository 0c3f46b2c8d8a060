"""How many simulators and policy servers fit on a cluster, and which of them share each GPU."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from envs.settings import has_software_vulkan
from policies.serving.memory import Memory
from runners.cluster.machine import Node
from runners.config.specs import Sweep
from runners.errors import UsageError
from runners.kinds.policies.served import USABLE_SHARE, ServedKind

GPUS_PER_WORKER = 0.1
WORKER_BYTES = 1.2e9


@dataclass(frozen=True)
class Card:
    """What runs on one GPU, and how many of its node's cores Ray sets aside for that."""

    servers: int
    workers: int
    cpus: int


@dataclass(frozen=True)
class Layout:
    workers: int
    gpus_per_worker: float = 0.0
    servers: int = 0
    gpus_per_server: float = 0.0
    cards: tuple[Card, ...] = ()
    """Those in use. Whatever has no share of a GPU is on none of them."""


def gpus_per_worker(sweep: Sweep, renders: bool, has_gpus: bool) -> float:
    """Without a share, SAPIEN would put every simulator that renders on its node's first card."""
    if sweep.options.cluster.gpus_per_worker is not None:
        return sweep.options.cluster.gpus_per_worker
    plans_on_gpu = any(job.task.may_run_curobo for job in sweep.jobs)
    ray_traces = renders and any(job.task.sim.ray_traces for job in sweep.jobs)
    rasterises_on_gpu = renders and has_gpus and not has_software_vulkan()
    if not (plans_on_gpu or ray_traces or rasterises_on_gpu):
        return 0.0
    # A user's model is loaded by each worker. Its size is not known, and JAX takes most of a card for the first.
    return 1.0 if any(job.task.policy.is_users for job in sweep.jobs) else GPUS_PER_WORKER


def server_memory(sweep: Sweep) -> Memory:
    task = sweep.jobs[0].task
    return task.policy.memory(task.name, sweep.options.cache_dir) if isinstance(task.policy, ServedKind) else Memory()


def lay_out(sweep: Sweep, nodes: Sequence[Node], renders: bool) -> Layout:
    """Spread the servers over the cards, and then as many simulators as there is room for."""
    policy, needs = sweep.jobs[0].task.policy, server_memory(sweep)
    nodes = [node for node in nodes if node.cpus] or [Node(1, math.inf)]  # a head node may take no work
    gpus = sum(node.gpus for node in nodes)
    share, servers, server_share = gpus_per_worker(sweep, renders, gpus > 0), 0, 0.0
    if isinstance(policy, ServedKind):
        servers, server_share = policy.servers or max(gpus, 1), policy.gpu_share
    if server_share:
        _check_gpu_memory(nodes, needs, server_share)
    if sweep.options.workers == 0:
        return Layout(1, servers=min(servers, 1))
    if server_share and servers > gpus * _fit(1, server_share):
        raise UsageError(
            f"{servers} policy server(s) at {server_share:g} of a GPU do not fit on {gpus} GPU(s); "
            "lower policy.servers, or set policy.gpu_share=0 to run the policy on the CPU"
        )
    usable = [node for node in nodes if node.gpus or not share]
    servers = min(servers, sweep.options.workers or sum(node.cpus for node in nodes))
    limits = _worker_limits(usable, servers, needs)
    servers_on = _spread(servers if server_share else 0, [servers] * gpus)
    workers, workers_on = sweep.options.workers or max(sum(limits), 1), [0] * gpus
    if policy.addresses():  # each plays one episode at a time
        workers = min(workers, len(policy.addresses()))
    if share:
        # Ray chooses which card is on which node, so none gets more simulators than any node could give it.
        most = min((math.ceil(limit / node.gpus) for node, limit in zip(usable, limits, strict=True)), default=0)
        most = sweep.options.workers or max(most, 1)
        workers_on = _spread(workers, [min(_fit(1 - count * server_share, share), most) for count in servers_on])
        if not (workers := sum(workers_on)):
            raise UsageError(_no_room(gpus, share))
    cores = min((node.cpus // node.gpus for node in nodes if node.gpus), default=0)
    cards = [Card(*counts, min(counts[1], cores)) for counts in zip(servers_on, workers_on, strict=True) if any(counts)]
    return Layout(workers, share, servers, server_share, tuple(cards))


def _worker_limits(nodes: list[Node], servers: int, needs: Memory) -> list[int]:
    """Return how many simulators each node has the cores and the memory for, beside its part of the servers."""
    weights = [node.gpus for node in nodes] if any(node.gpus for node in nodes) else [1] * len(nodes)
    limits = []
    for node, weight in zip(nodes, weights, strict=True):
        own_servers = math.ceil(servers * weight / sum(weights))
        left = node.memory - own_servers * needs.host
        if needs.host and left < 0:
            raise UsageError(
                f"{own_servers} policy server(s) need {needs.host / 1e9:.0f} GB of memory each, and a node has "
                f"{node.memory / 1e9:.0f} GB to spare; lower policy.servers, or ask for more memory"
            )
        limits.append(int(min(node.cpus, max(left, 0) / WORKER_BYTES)))
    return limits


def _check_gpu_memory(nodes: list[Node], needs: Memory, share: float) -> None:
    for size in filter(None, (node.gpu_memory for node in nodes)):
        if USABLE_SHARE * share * size < needs.gpu:
            enough = math.ceil(20 * needs.gpu / USABLE_SHARE / size) / 20
            advice = f"set policy.gpu_share={enough:g}" if enough < 1 else "use a larger card, or policy.gpu_share=0"
            raise UsageError(
                f"the policy needs {needs.gpu / 1e9:.1f} GB of a GPU, and policy.gpu_share={share:g} gives it "
                f"{USABLE_SHARE * share * size / 1e9:.1f} GB of this {size / 1e9:.0f} GB card; {advice}"
            )


def _no_room(gpus: int, share: float) -> str:
    if gpus:
        return f"the policy servers leave no room for a simulator at {share:g} of a GPU; lower policy.gpu_share"
    return (
        f"there is no GPU for a simulator at cluster.gpus_per_worker={share:g}; without one, "
        "set robotwin.shader=default, and scenes.file=FILE or robotwin.expert=cpu"
    )


def _spread(count: int, rooms: list[int]) -> list[int]:
    """Deal out `count` things in rounds, to each place that still has room."""
    dealt = [0] * len(rooms)
    places = (place for turn in range(max(rooms, default=0)) for place, room in enumerate(rooms) if turn < room)
    for _, place in zip(range(count), places, strict=False):
        dealt[place] += 1
    return dealt


def _fit(whole: float, part: float) -> int:
    return int(whole / part + 1e-6)
