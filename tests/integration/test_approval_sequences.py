"""No order of reports and edits gets unapproved code past the merge check, or its task finished.

The model here knows nothing of columns: only who acted, on which commit, and what was asked for.
"""

from contextlib import suppress
from dataclasses import replace

import pytest
from django.db import transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from scheduling.agents import claims, leases, merge_check
from scheduling.agents.reports import Code, Report
from scheduling.agents.tokens import authenticate, issue_token
from scheduling.models import Lease
from scheduling.tasks import flags, moves
from tests import factories as make
from tests.factories import COMPLETE, QUEUE, REVIEW, WIP, make_spec
from workflows.definition import StepSpec
from workflows.exceptions import Refused
from workflows.models import Workflow
from workflows.rules import RuleSpec
from workflows.traits import trait


def merge(column):
    return StepSpec("merge", column, "Merge.", action="merge")


MERGING = {"merging": trait("merge"), "done": COMPLETE}
SHAPES = [
    make_spec("x", ["doing", merge("doing")], todo=QUEUE, doing=WIP, done=COMPLETE),
    make_spec("x", ["todo", "doing", merge("merging")], todo=QUEUE, doing=WIP, **MERGING),
    make_spec("x", ["doing"], todo=QUEUE, doing=WIP, done=COMPLETE),
    make_spec("x", ["todo", merge("merging")], todo=QUEUE, doing=WIP, review=REVIEW, **MERGING),
    make_spec(
        "x", [merge("review"), "review"], todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE
    ),
    make_spec("x", [merge("doing")], todo=QUEUE, doing=WIP, review=REVIEW, done=COMPLETE),
]
WORKFLOWS = st.sampled_from(["w0", "w1", "w2"])
CONDITIONS = [{"labels": ["risky"]}, {"files": ["*.md"]}, {"only_files": ["*.md"]}]
REQUIREMENTS = [
    RuleSpec("risky", labels=["risky"], approval=True),
    RuleSpec("code", files=["**"], except_files=["*.md"], approval=True),
    RuleSpec("docs", only_files=["*.md"], auto_merge=True),
    make.WAIVE_ALL,
]
RULES = st.tuples(
    st.lists(st.tuples(WORKFLOWS, st.sampled_from(CONDITIONS)), max_size=2),
    st.lists(st.sampled_from(REQUIREMENTS), unique_by=id),
)
FILES = st.sampled_from([["a.md"], ["a.py"], ["a.md", "a.py"]])
ENDINGS = st.sampled_from(["finish", "finish", "finish", "finish", "fail", "send back"])
LABELS = st.sampled_from([[], ["risky"]])


class OneTask(RuleBasedStateMachine):
    outcomes = set()

    @initialize(shapes=st.tuples(*[st.sampled_from(SHAPES)] * 3), rules=RULES, labels=LABELS)
    def begin(self, shapes, rules, labels):
        self.savepoint = transaction.savepoint()
        self.shapes = {f"w{n}": shape for n, shape in enumerate(shapes)}
        for key, shape in self.shapes.items():
            make.save_workflow(replace(shape, key=key, name=key))
        self.project = make.make_project(workflow="w0")
        self.agent = authenticate(issue_token("agent", [self.project])[1])
        self.tip, self.files, self.approved, self.lease = 0, [], None, None
        self.finished = False
        self._save_rules(rules)
        make.add(self.project, "A", labels=labels)
        self._tick()

    def teardown(self):
        if hasattr(self, "savepoint"):
            transaction.savepoint_rollback(self.savepoint)

    def owes(self):
        task = make.describe(self.project, "A")
        if any(column.key == "review" for column in self.shapes[task["workflow"]].columns):
            return True
        if "risky" in self.requirements and "risky" in task["labels"]:
            return True
        return "code" in self.requirements and "a.py" in self.files

    def is_waived(self):
        return "all" in self.requirements or (
            "docs" in self.requirements and self.files == ["a.md"]
        )

    def _save_rules(self, rules):
        chosen = [RuleSpec(f"r{n}", key, **when) for n, (key, when) in enumerate(rules[0])]
        self.requirements = {each.name for each in rules[1]}
        make.save_rules(self.project, [*chosen, *rules[1]])

    def _tick(self):
        owed = self.owes()
        make.tick(self.project, later=3600 * (self.lease is None))
        self.project.tasks.update(retry_at=None, paused=False, failures=0)
        self._check_finish(owed)

    def _check_finish(self, owed):
        if self.project.tasks.filter(finished=True).exists() and not self.finished:
            self.finished = True
            self.outcomes.add(("finished", owed))
            assert not owed or self.approved == self.tip

    def _take(self):
        if not Lease.held().exists():
            claim = claims.claim(self.agent, claims.ClaimRequest(600))
            self.lease = claim and claim.lease
        return self.lease

    @rule()
    def claim(self):
        self._take()

    @precondition(lambda self: not self.finished)
    @rule(
        turns=st.lists(st.tuples(ENDINGS, st.none() | FILES, st.booleans()), min_size=2, max_size=5)
    )
    def work(self, turns):
        for ending, files, approved in turns:
            if self._take():
                self._attempt(ending, files)
                self.lease = None
                self._tick()
            if approved:
                self.person_approves(flags.approve)

    def _attempt(self, ending, files):
        if self.lease.steps != ["merge"] and (files or not self.tip):
            self.tip, self.files = self.tip + 1, files or ["a.py"]
        code = Code(commit=f"c{self.tip}", changed_files=self.files) if self.tip else Code()
        if "merge" in self.lease.steps and self.tip:
            with suppress(Refused):
                merge_check.check_merge(self.lease, code.commit, self.files, actor="agent")
                self.outcomes.add(("merged", self.owes()))
                assert (self.is_waived() and not self.owes()) or self.approved == self.tip
        with suppress(Refused):
            if ending == "finish":
                leases.finish(
                    self.lease, Report(files=self.files or None, code=code), actor="agent"
                )
            elif ending == "fail":
                leases.fail(self.lease, actor="agent", code=code)
            else:
                leases.send_back(self.lease, note="Again.", actor="agent", code=code)
        self._check_finish(self.owes())

    @rule(act=st.sampled_from([flags.approve, flags.approve, flags.clear]))
    def person_approves(self, act):
        with suppress(Refused):
            if act(self.project, ["A"], actor="lead", approver=make.seeing(self.project)):
                self.approved = self.tip
        self._tick()

    @precondition(lambda self: not self.finished)
    @rule()
    def person_sends_back(self):
        with suppress(Refused):
            moves.send_back(self.project, "A", "Again.", actor="lead")
            self.approved = None
        self._tick()

    @precondition(lambda self: not self.finished)
    @rule(
        change=st.tuples(st.just("labels"), LABELS)
        | st.tuples(st.just("select"), st.none() | WORKFLOWS)
        | st.tuples(st.just("rules"), RULES)
        | st.tuples(WORKFLOWS, st.sampled_from(SHAPES)),
        ticks=st.booleans(),
    )
    def person_edits(self, change, ticks):
        what, value = change
        with suppress(Refused):
            if what == "labels":
                make.edit(self.project, "A", labels=value)
            elif what == "select":
                make.select(self.project, ["A"], value)
            elif what == "rules":
                self._save_rules(value)
            else:
                row = Workflow.objects.get(key=what)
                make.save_workflow(replace(value, key=what, name=what), replacing=row)
                self.shapes[what] = value
        if ticks:
            self._tick()


@pytest.mark.django_db
def test_nothing_that_owes_an_approval_is_merged_or_finished_without_one():
    run_state_machine_as_test(OneTask, settings=settings(max_examples=40, stateful_step_count=10))
    assert len(OneTask.outcomes) == 4, "the sequences should reach every kind of ending"
