"""Queries that are built once, and reads that see one state of the database."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models.functions import JSONObject
from django.utils import timezone

from tests.factories import add, on_own_connection
from workflows.locks import consistent_reads
from workflows.models import Project, Task
from workflows.prepared import Prepared


def test_a_prepared_query_is_built_once_and_reads_afresh(project):
    built = []

    @Prepared
    def titles(ids):
        built.append(ids)
        return Task.objects.filter(id__in=ids).order_by("id").values_list("title")

    a, b = add(project, "A"), add(project, "B")
    assert list(titles(ids=[a.pk, b.pk])) == [("Task A",), ("Task B",)]
    Task.objects.update(title="New")
    assert (list(titles(ids=b.pk)), list(titles(ids=[])), len(built)) == ([("New",)], [], 1)


def test_texts_and_times_are_bound_and_values_converted(project):
    @Prepared
    def made(*, title, since):
        return Task.objects.filter(title=title, created_at__gt=since).values_list(
            "created_at", "paused"
        )

    awkward = "' OR 1=1 -- {ids} %s"
    task, now = add(project, "A", title=awkward), timezone.now()
    add(project, "B")
    assert [tuple(row) for row in made(title=awkward, since=now - timedelta(hours=1))] == [
        (task.created_at, False)
    ]
    assert list(made(title=awkward, since=now)) == []


def test_only_numbers_are_written_into_the_statement(db):
    with pytest.raises(ValueError, match="format code"):
        Prepared(lambda ids: Task.objects.filter(id__in=ids).values_list("id"))(ids=["1) OR (1"])


@pytest.mark.django_db(transaction=True)
def test_consistent_reads_nest_and_refuse_a_write():
    def in_a_transaction():
        raw = connection.connection
        return (
            raw.in_transaction
            if connection.vendor == "sqlite"
            else bool(raw.info.transaction_status)
        )

    with consistent_reads():
        with consistent_reads():
            assert not Project.objects.exists()
        assert in_a_transaction()
        with pytest.raises(RuntimeError, match="would be rolled back"):
            Project.objects.update(name="Lost")
    assert not in_a_transaction()


def test_a_new_connection_can_begin_with_a_consistent_read_of_json(transactional_db):
    def read():
        with consistent_reads():
            return list(Task.objects.values_list(JSONObject(key="key")))

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(on_own_connection, read).result() == []
