"""django-q2's cluster, made to catch up when it starts and to outlive its idle workers."""

import logging
import multiprocessing
from typing import Any

from django import db
from django_q import cluster
from django_q.conf import Conf
from django_q.queues import Queue

from scheduling.cluster.broker import enqueue
from scheduling.models import Tick, Wake

logger = logging.getLogger(__name__)

_IDLE = -1  # on a worker's timer


class Cluster(cluster.Cluster):  # type: ignore[misc]
    def start(self) -> int:
        """As django-q2's, which cannot be given another sentinel."""
        self.stop_event = multiprocessing.Event()
        self.start_event = multiprocessing.Event()
        arguments = (self.stop_event, self.start_event, self.cluster_id)
        db.connections.close_all()
        self.sentinel = cluster.get_mp_context().Process(target=Sentinel, args=arguments)
        self.sentinel.start()
        return int(self.pid)


class Sentinel(cluster.Sentinel):  # type: ignore[misc]
    """The process that starts the workers, and replaces those that end."""

    def spawn_cluster(self) -> None:
        _catch_up()
        super().spawn_cluster()

    def reincarnate(self, process: Any) -> None:
        if process in (self.monitor, self.pusher):
            super().reincarnate(process)
        elif process not in self.pool:
            return  # the guard is still looking through the workers from before `_start_afresh`
        elif process.timer.value == _IDLE:
            self._start_afresh()
        else:
            super().reincarnate(process)

    def _start_afresh(self) -> None:
        """An idle worker may die holding the lock on the queue, and no other could then read it."""
        logger.warning("An idle worker has died; replacing the cluster's processes.")
        for process in (self.pusher, *self.pool, self.monitor):
            process.kill()
            process.join()
        self.task_queue = Queue(maxsize=Conf.QUEUE_LIMIT)
        self.result_queue = Queue()
        self.event_out = multiprocessing.Event()
        self.spawn_cluster()


def _catch_up() -> None:
    """Jobs that died with a process come back only after 90 s, and the Schedule waits 30 s."""
    try:
        woken = list(Wake.objects.values_list("project", flat=True).distinct())
        if woken:
            enqueue("tick_projects", woken, Tick.Cause.WAKE.value)
        enqueue("sweep")
    except db.Error as error:
        logger.warning("Could not queue a sweep: %s", error)
