"""What a simulated agent reports, in the shape of the runner's result file."""

from collections.abc import Collection
from random import Random
from typing import Any

from scheduling.demo import code

# How the titles begin of the tasks that always fail, and of those that raise a question.
DOOMED = "Upgrade the framework under"
UNCLEAR = "Expire old records of"
SENT_BACK = "## Sent back from"  # how a brief begins each note
ABOUT_CODE = ("branch", "commits", "changed_files", "diff")

_QUESTION = "(simulated) Should records go after 30 days or after 90? The docs say both."
_PLAN = """(simulated) **Plan** for: {title}

1. Write a test that shows today's behaviour.
2. Make the smallest change that passes it.
3. Update the docs, and run the whole suite."""
_WORK = """(simulated) **Done:** {title}

- An empty list now has a page of its own, and a test.
- The suite passes. I could not try it against production data."""
_REVIEW = """(simulated) **Ready to merge:** {title}.

- The change does what the task asks, and its test fails without it.
- One thing for you to judge: a page now has 25 items, where it had 50."""


def make_up(
    key: str, title: str, steps: Collection[str], brief: str, dice: Random
) -> dict[str, Any]:
    """`brief` holds what has been said on the task so far. A failure has the key `error`."""
    cost = round(dice.lognormvariate(-1, 0.5), 2)
    if "plan" in steps:
        return {"output": _PLAN.format(title=title), "cost": round(cost / 3, 2)}
    if "review" in steps:
        if dice.random() < 0.2:
            return {"send_back": "(simulated) The empty case has no test.", "cost": cost}
        return {"output": _REVIEW.format(title=title), "cost": cost}
    if title.startswith(DOOMED):
        return {"error": "(simulated) The build fails: 14 imports no longer exist.", "cost": cost}
    if title.startswith(UNCLEAR) and _QUESTION not in brief:
        return {"question": _QUESTION, "cost": cost}
    if dice.random() < 0.1:
        return {"error": "(simulated) 2 tests failed", "cost": cost}
    patches = code.change(brief.count(SENT_BACK))
    return {
        "output": _WORK.format(title=title),
        "cost": cost,
        "branch": f"simulated/{key}",
        "commits": [{"sha": dice.randbytes(20).hex(), "subject": title}],
        "changed_files": list(patches),
        "diff": "".join(patches.values()),
    }
