"""Who does the heavy work of a job: this process, or a Ray cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dedup.cluster.connection import connected
from dedup.model.model import Model
from dedup_indexer.neighbours import Neighbourhood, Neighbours
from dedup_indexer.partition import Fetch


@dataclass(frozen=True)
class Workers:
    cluster_processors: int = 0  # 0 where there is no cluster

    def model(self, model: Model) -> Model:
        if not self.cluster_processors:
            return model
        from dedup.cluster.tasks import on_cluster

        return on_cluster(model, self.cluster_processors)

    def neighbours(self, count: int, fetch: Fetch, model: Model) -> Neighbourhood:
        """Empty, and ready for the vectors that have the numbers under `count`."""
        if not self.cluster_processors:
            return Neighbours.suiting(count, fetch, model.matcher.dimensions, model.device)
        from dedup.cluster.shards import sharded_neighbours

        return sharded_neighbours(count, fetch, model.matcher.dimensions, self.cluster_processors)


HERE = Workers()


@contextmanager
def workers_at(ray: str | None) -> Iterator[Workers]:
    if ray is None:
        yield HERE
    else:
        with connected(ray) as processors:
            yield Workers(processors)
