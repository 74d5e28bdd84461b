"""django-q2's settings, importable from a settings file. docs/architecture.md says why."""

from typing import Any

Q_CLUSTER: dict[str, Any] = {
    "name": "tickboard",
    "orm": "default",
    "broker_class": "scheduling.cluster.broker.Broker",
    "workers": 2,
    "timeout": 60,
    "retry": 90,
    "queue_limit": 2,  # the retry clock runs while a job is prefetched
    "ack_failures": True,  # a failed tick queues its own retry
    "catch_up": False,
    "save_limit": -1,
    "recycle": 5_000,
    "guard_cycle": 1,
}
