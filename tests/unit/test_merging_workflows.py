from dataclasses import replace

from scheduling.edits.workflows.merging import merge
from tests.factories import make_spec, wip


def flow(*keys, **traits):
    return make_spec("flow", **{key: traits.get(key, []) for key in keys})


def test_my_reordering_stands_beside_their_new_column():
    merged = merge(flow(*"abc"), flow(*"bac"), flow(*"abcd"))
    assert merged == flow(*"bacd")


def test_their_reordering_stands_beside_my_edits():
    mine = replace(flow(*"abxc", a=[wip(2)]), name="Mine")
    assert merge(flow(*"abc"), mine, flow(*"cab")) == replace(
        flow(*"cabx", a=[wip(2)]), name="Mine"
    )


def test_where_both_changed_one_value_mine_stands():
    assert merge(flow("a"), flow("a", a=[wip(2)]), flow("a", a=[wip(3)])) == flow("a", a=[wip(2)])
