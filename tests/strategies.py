"""Random workflows, for the property tests."""

from hypothesis import strategies as st

from tests.factories import CAPACITY, COMPLETE, INTAKE, REVIEW, WIP, hold, make_spec, wip

FILES = ["a", "a/x", "a/y", "b/*.py", "b/z.py", "c"]
_MIDDLE = [
    [CAPACITY],
    [hold("manual")],
    [hold("dependency")],
    [hold("timer", durationMs=0)],
    [hold("timer", durationMs=3_600_000)],
    [hold("external-event")],
    [WIP],
    [wip(1)],
    [wip(2)],
    [wip(1), hold("timer", durationMs=0)],
    [REVIEW],
    [REVIEW, wip(1)],
    [],
]


@st.composite
def workflows(draw, key):
    """A valid workflow that begins outside work and ends in a terminal column."""
    first = draw(st.sampled_from([[INTAKE, CAPACITY], [INTAKE, CAPACITY], [INTAKE], [CAPACITY]]))
    traits = [first, *draw(st.lists(st.sampled_from(_MIDDLE), max_size=4))]
    last_queue = max((n for n, t in enumerate(traits) if CAPACITY in t), default=-1)
    if not any(t["trait"] == "wip" for ts in traits[last_queue + 1 :] for t in ts):
        traits.append(draw(st.sampled_from([[WIP], [wip(1)]])))
    columns = {f"c{n}": each for n, each in enumerate([*traits, [COMPLETE]])}
    return make_spec(key, draw(st.lists(st.sampled_from(list(columns)), max_size=1)), **columns)
