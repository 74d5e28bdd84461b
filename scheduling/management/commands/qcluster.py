import os
from typing import Any

from django.core.management import CommandError
from django_q.management.commands import qcluster

from scheduling.cluster.sentinel import Cluster
from scheduling.notifications.dispatcher import ROUND_SECONDS, Dispatcher


class Command(qcluster.Command):  # type: ignore[misc]
    help = "Run the django-q2 cluster that ticks projects, and send notifications beside it."

    def handle(self, *args: Any, **options: Any) -> None:
        another_queue = options["cluster_name"] or os.environ.get("Q_CLUSTER_NAME")
        if another_queue or options["run_once"]:
            super().handle(*args, **options)
            return
        cluster = Cluster()
        cluster.start()
        dispatcher = Dispatcher()
        while cluster.sentinel.is_alive():
            dispatcher.make_round()
            cluster.sentinel.join(ROUND_SECONDS)
        dispatcher.stop()
        if cluster.sentinel.exitcode:
            raise CommandError(
                f"the cluster's sentinel ended with status {cluster.sentinel.exitcode}"
            )
