"""Where the heavy work of a job runs: in this process, or on a Ray cluster that the user runs."""

import logging
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dedup.devices import device_for
from dedup.errors import DedupError, InputError, needs_extra
from dedup.model.model import Model
from dedup_indexer.ann import Fetch, Neighbourhood, Neighbours

CONNECT_SECONDS = 5
CHARACTERS_PER_TEXT = 10  # grouping a text costs about as much as encoding so many


@dataclass(frozen=True)
class Workers:
    cluster_cpus: int = 0  # 0 where there is no cluster

    def model(self, model: Model) -> Model:
        if not self.cluster_cpus:
            return model
        from dedup.distributed.tasks import on_cluster

        return on_cluster(model, self.cluster_cpus)

    def neighbours(self, count: int, fetch: Fetch, model: Model) -> Neighbourhood:
        """Empty, and ready for the vectors that have the numbers under `count`."""
        if not self.cluster_cpus:
            device = device_for(model.device, count * CHARACTERS_PER_TEXT)
            return Neighbours.suiting(count, fetch, model.matcher.dimensions, device)
        from dedup.distributed.shards import sharded_neighbours

        return sharded_neighbours(count, fetch, model.matcher.dimensions, self.cluster_cpus)


HERE = Workers()


@contextmanager
def workers_at(ray: str | None) -> Iterator[Workers]:
    if ray is None:
        yield HERE
    else:
        with connected(ray) as cpus:
            yield Workers(cpus)


@contextmanager
def connected(address: str) -> Iterator[int]:
    """Gives the number of the cluster's CPUs."""
    _check(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with needs_extra("ray"):
        import ray
    joins = not ray.is_initialized()
    if joins:
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:  # it has no one kind for a failure to join
            ray.shutdown()
            reason = str(error).strip().partition("\n")[0]
            raise DedupError(
                f"Cannot join the Ray cluster at {address}. Run dedup on one of its nodes."
                f" ({reason})"
            ) from error
    try:
        cpus = int(ray.cluster_resources().get("CPU", 0))
        if not cpus:
            raise DedupError(f"The Ray cluster at {address} has no CPUs to work on.")
        yield cpus
    except (ray.exceptions.RayError, ConnectionError) as error:
        if isinstance(cause := getattr(error, "cause", error), DedupError):
            raise cause from None
        reason = str(cause).strip().rpartition("\n")[2]
        raise DedupError(
            f"The Ray cluster at {address} failed: {reason} Check that it runs, and that every "
            "node has this version of dedup."
        ) from error
    finally:
        if joins:
            ray.shutdown()


def _check(address: str) -> None:
    """Ray takes "local" or nothing as an order to start one, and waits long for a dead one."""
    if address == "auto":
        return
    place = re.fullmatch(r"(?:ray://)?\[?([\w.:-]+?)\]?:(\d{1,5})", address)
    if place is None:
        raise InputError("Name a running Ray cluster as HOST:PORT, or as auto on one of its nodes.")
    try:
        socket.create_connection((place[1], int(place[2])), CONNECT_SECONDS).close()
    except (OSError, OverflowError) as error:
        raise DedupError(
            f"No Ray cluster answers at {address}. Start one with `ray start --head`."
        ) from error
