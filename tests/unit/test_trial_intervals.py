"""Seeded trials, with a look after every task."""

from random import Random

import pytest

from scheduling.flow.comparison import MEASURES, Observation, Tally, Verdict
from scheduling.flow.verdicts import in_words

RUNS, TASKS = 100, 240
WEEK = 7 * 86_400
SHAPES = {
    "long-tailed": lambda dice: 600 * dice.lognormvariate(0, 0.8),
    "heavy-tailed": lambda dice: 600 * dice.paretovariate(1),
    "two-humped": lambda dice: dice.choice([60, 60, 60, 9_000]) * dice.uniform(0.9, 1.1),
    "tied": lambda dice: dice.choice([60, 60, 60, 60, 120, 600]),
}


def task(dice, inside, shape="long-tailed", times=1):
    time, work, cost = (SHAPES[shape](dice) * times for _ in range(3))
    return Observation(inside, True, time, work, dice.random() < 0.15, cost)


def verdicts(tally):
    return {tally.compare(measure).verdict for measure in MEASURES} - {None}


def looks(share, observe, tasks=TASKS):
    """For each run, the verdicts that any look gave."""
    for seed in range(RUNS):
        dice, tally, seen = Random(seed), Tally(share, share), set()
        for _ in range(tasks):
            tally.add(observe(dice, dice.randrange(100) < share))
            seen |= verdicts(tally)
        yield seen


def rate(runs):
    return sum(map(bool, runs)) / RUNS


@pytest.mark.parametrize("share", [10, 50])
@pytest.mark.parametrize("shape", SHAPES)
def test_equal_arms_seldom_get_a_verdict(share, shape):
    assert rate(looks(share, lambda dice, inside: task(dice, inside, shape))) <= 0.05


@pytest.mark.parametrize("raised", [50, 75])
def test_raising_the_share_as_all_work_speeds_up_gives_no_verdict(raised):
    def run(dice):
        before, after, seen = Tally(20, 20), Tally(20, raised), set()
        for number in range(TASKS):
            draw, early = dice.randrange(100), number < TASKS // 2
            observation = task(dice, draw < (20 if early else raised), times=1 if early else 0.5)
            before.add(observation)
            if after.keeps(draw):
                after.add(observation)
            seen |= verdicts(before if early else after)
        return seen

    assert rate(run(Random(seed)) for seed in range(RUNS)) <= 0.05


def test_an_arm_whose_hardest_tasks_never_finish_is_not_called_better():
    def observe(dice, inside):
        time = SHAPES["long-tailed"](dice)
        if inside and time > 1_030:  # the hardest quarter
            return Observation(inside, False, WEEK, None, True, None)
        return Observation(inside, True, time, time, False, time)

    runs = list(looks(50, observe))
    assert rate(Verdict.LOWER in seen for seen in runs) <= 0.05
    assert rate(Verdict.HIGHER in seen for seen in runs) >= 0.8


def test_twice_as_slow_is_found_within_150_tasks():
    def observe(dice, inside):
        return task(dice, inside, times=1 + inside)._replace(work=None, trouble=False, cost=None)

    assert rate(Verdict.HIGHER in seen for seen in looks(50, observe, tasks=150)) >= 0.8


def said(tasks, change=lambda observation: observation):
    dice, tally = Random(1), Tally(50, 50)
    for _ in range(tasks):
        tally.add(change(task(dice, dice.random() < 0.5)))
    return in_words({measure: tally.compare(measure) for measure in MEASURES}, "Quick", "Careful")


def test_without_a_verdict_it_gives_the_range():
    assert "too few to tell" in said(10)
    assert said(100).startswith("No verdict. Compared with Careful, the workflow Quick takes 0.")
    assert said(100).endswith("More tasks will tell.")
    assert said(10_000).startswith(
        "No difference to speak of. Compared with Careful, the workflow Quick takes about"
    )


def test_a_verdict_is_a_sentence():
    assert said(3_000, lambda each: each._replace(time=each.time * (1 + each.inside))) == (
        "Compared with Careful, the workflow Quick takes 1.8 to 2.2 times as long, "
        "needs about as much work, "
        "has about as much trouble, and costs about the same."
    )


def test_a_verdict_is_withheld_from_the_arm_that_finishes_less():
    def cheap_but_unreliable(each):
        cost = each.cost / (1 + 3 * each.inside)
        return each._replace(cost=cost, finished=not (each.inside and each.trouble))

    words = said(300, cheap_but_unreliable)
    assert words.startswith("No verdict.")
    assert words.endswith("gets no verdict, because it leaves more tasks unfinished.")


def called_cheaper(cost_of):
    """In what part of the runs any look calls the share cheaper."""

    def run(dice):
        tally = Tally(50, 50)
        for number in range(TASKS):
            inside = dice.random() < 0.5
            cost = cost_of(dice, number, dice.lognormvariate(0, 0.3), inside)
            tally.add(Observation(inside, True, 60, None, False, cost))
            if tally.compare("cost").verdict is Verdict.LOWER:
                return True
        return False

    return rate(run(Random(seed)) for seed in range(RUNS))


def dearer_but_sometimes_zero(dice, number, usual, inside):
    return 2 * usual * (dice.random() > 0.2) if inside else usual


def seldom_reported_as_costs_rise(dice, number, usual, inside):
    return None if inside and dice.random() > 0.3 else usual * 1.02**number


def mostly_cheap_but_dearer_in_all(dice, number, usual, inside):
    return usual * (15 if dice.random() < 0.1 else 0.5) if inside else usual


@pytest.mark.parametrize(
    "cost_of",
    [dearer_but_sometimes_zero, seldom_reported_as_costs_rise, mostly_cheap_but_dearer_in_all],
)
def test_a_share_that_is_not_cheaper_is_seldom_called_so(cost_of):
    assert called_cheaper(cost_of) <= 0.05


def test_a_share_that_costs_half_is_called_cheaper():
    assert called_cheaper(lambda dice, number, usual, inside: usual / (1 + inside)) >= 0.95


def test_it_says_why_cost_has_no_verdict():
    unreported = said(300, lambda each: each._replace(cost=0 if each.inside else each.cost))
    assert unreported.endswith("it is missing or zero more often in one arm.")
    assert "costs" not in unreported
