"""Agents and people act at random, with real git and the real runner.

After every step each of the `INVARIANTS` must hold. They read git, and none of the server's flags.
"""

import json
from collections import Counter
from contextlib import closing
from itertools import count
from random import Random
from shlex import quote

import pytest

from scheduling.client.runner.processes import Launcher
from scheduling.files.tasks import export_tasks, import_tasks
from tests import factories as make
from tests.factories import COMPLETE, QUEUE, REVIEW, WIP
from tests.integration.running import commit, executor_in, git, runner
from workflows.definition import StepSpec
from workflows.rules import RuleSpec
from workflows.traits import trait

pytestmark = pytest.mark.slow

STEPS = 70
MAX_OPEN = 3
WORKFLOWS = ["reviewed", "quick", "together", "plain"]
COLUMNS = ["todo", "building", "review", "merging", "done", "done"]


def make_workflows():
    def merge(column):
        return ["building", StepSpec("merge", column, "Merge.", action="merge")]

    start, end = {"todo": QUEUE, "building": WIP}, {"merging": trait("merge"), "done": COMPLETE}
    make.make_workflow("reviewed", merge("merging"), **start, review=REVIEW, **end)
    make.make_workflow("quick", merge("merging"), **start, **end)
    make.make_workflow("together", merge("building"), **start, done=COMPLETE)
    make.make_workflow("plain", ["building"], **start, done=COMPLETE)


class World:
    """Each actor is a method. What the invariants need to know is noted as it acts."""

    def __init__(self, api, repo, executor, dice):
        self.api, self.project, self.repo, self.dice = api, api.project, repo, dice
        self.executor = executor
        self.numbers = count(1)
        self.accepted = self.base_lines()  # there before, approved, or merged under a waiver
        self.docs_are_waived = False
        self.seen = {}  # by task: the version, and the lines of the diff, that a person last saw
        self.to_merge = {}  # by task: the lines that it wrote in a workflow that merges
        self.published = set()  # every commit that was reported or pushed, by anyone
        self.clones = [repo]  # where such a commit may be kept
        self.exported = None
        self.tally = Counter()

    def base_lines(self):
        """Each as "path:line"."""
        return {each.removeprefix("main:") for each in git(self.repo, "grep", "", "main").split()}

    def added_lines(self, commit):
        lines, path = set(), ""
        for line in git(self.repo, "diff", f"main...{commit}").splitlines():
            if line.startswith("+++ "):
                path = line.removeprefix("+++ b/")
            elif line.startswith("+"):
                lines.add(f"{path}:{line[1:]}")
        return lines

    def tasks(self, query=""):
        return self.api("GET", f"/tasks?{query}").json()["items"]

    def pick(self, query="finished=false"):
        return self.dice.choice(self.tasks(query) or self.tasks())["key"]

    def post(self, key, action, **body):
        status = self.api("POST", f"/tasks/{key}/{action}", body or None).status_code
        assert status < 500
        return status == 200

    def add(self):
        if len(self.tasks("finished=false")) < MAX_OPEN:
            workflow = self.dice.choice([None, *WORKFLOWS])
            self.api("POST", "/tasks", {"title": "Work", "workflow": workflow})

    def work(self):
        claim = self.api.claim()
        if claim is None:
            return
        number, task = next(self.numbers), claim["task"]
        path = f"{self.dice.choice(['docs', 'docs', 'src'])}/{number}.txt"
        script = f"mkdir -p docs src; echo line{number} > {path}"
        others = git(self.repo, "branch", "--format=%(refname)", "--list", "tickboard/*").split()
        chance = self.dice.random()
        if chance < 0.3 and others:
            script = f"git merge -q --no-edit {self.dice.choice(others)}; {script}"
        elif chance < 0.4:
            result = {"wait": True, "tasks": [{"title": "A part"}]}
            script += f'; echo {quote(json.dumps(result))} > "$TICKBOARD_RESULT"'
        agent = runner(self.api, self.with_mischief(script, claim), self.executor)
        with closing(Launcher()) as launcher:
            agent._work(claim, launcher)
        agent.console.flush(agent.stop)
        self.published.add(self.api("GET", f"/tasks/{task['key']}").json()["commit"])
        if claim["steps"][0]["action"] == "prompt" and task["workflow"] != "plain":
            self.to_merge.setdefault(task["key"], set()).add(f"{path}:line{number}")

    def with_mischief(self, script, claim):
        return script

    def look(self, key=None):
        key = key or self.pick()
        code = self.api("GET", f"/tasks/{key}/diff").json()
        self.seen[key] = code["version"], code["commit"] and self.added_lines(code["commit"])

    def approve(self):
        """Perhaps long after looking, and perhaps without saying what they saw."""
        key = self.pick("reason=approval")
        if self.dice.random() < 0.7:
            self.look(key)
        version, lines = self.seen.get(key, (None, None))
        if self.dice.random() < 0.2:
            version = None
        if self.post(key, self.dice.choice(["approve", "approve", "clear"]), version=version):
            self.accepted |= lines or set()

    def clear(self):
        self.post(self.pick(), "clear")

    def move(self):
        self.post(self.pick(""), "move", column=self.dice.choice(COLUMNS))

    def send_back(self):
        self.post(self.pick(), "send-back", note="Again.")

    def cancel(self):
        self.post(self.pick(), "cancel")

    def patch(self):
        labels = {"labels": self.dice.choice([[], ["fast"], ["risky"]])}
        others = [{"awaiting_approval": False}, {"files": ["docs/a.txt"]}, {"depends_on": []}]
        self.api("PATCH", f"/tasks/{self.pick()}", self.dice.choice([labels, labels, *others]))

    def switch(self):
        self.api(
            "PUT", f"/tasks/{self.pick()}/selection", {"workflow": self.dice.choice(WORKFLOWS)}
        )

    def import_again(self):
        """An export, old or new, perhaps without its versions and with its rows moved on."""
        if self.exported is None or self.dice.random() < 0.5:
            self.exported = export_tasks(self.project.tasks.all(), "json")
        rows = json.loads(self.exported)
        for row in rows:
            edits = [{}, {"version": None}, {"awaiting_approval": False}, {"column": "done"}]
            row |= self.dice.choice(edits) | self.dice.choice(edits)
        import_tasks(self.project, "tasks.json", json.dumps(rows).encode(), actor="importer")

    def edit_rules(self):
        rules = [
            RuleSpec("fast", "quick", labels=["fast"]),
            RuleSpec("risky", labels=["risky"], approval=True),
        ]
        rules = [rule for rule in rules if self.dice.random() < 0.7]
        self.docs_are_waived = self.dice.random() < 0.7
        if self.docs_are_waived:
            rules.append(RuleSpec("docs", only_files=["docs/**"], auto_merge=True))
        make.save_rules(self.project, rules)


class SharedWorld(World):
    """With a remote, a colleague who pushes to tasks' branches, and agents that misuse git."""

    def __init__(self, api, repo, origin, other, dice):
        super().__init__(api, repo, executor_in(repo, "main", "origin"), dice)
        self.clones.append(origin)
        self.origin, self.other = origin, other
        git(repo, "switch", "-c", "elsewhere")

    def with_mischief(self, script, claim):
        save = "git add -A; git commit -qm Mine"
        script = self.dice.choice(
            [
                script,
                f"git reset -q --hard main; {script}",
                f"git reset -q --soft main; {script}; {save}",
                f"git checkout -q main; {script}; {save}",
                f"git reset -q --hard main; {script}; exit 75",
            ]
        )
        branch = claim["task"]["branch"]
        races = claim["steps"][0]["action"] == "prompt" and self.dice.random() < 0.5
        if races and self.colleague_commits(branch):
            self.tally["raced"] += 1
            script = f"git -C '{self.other}' push -q origin HEAD:{branch}; git fetch -q; {script}"
        return script

    def colleague_commits(self, branch):
        if not branch or not git(self.origin, "branch", "--list", branch):
            return False
        git(self.other, "fetch", "-q")
        git(self.other, "switch", "--detach", f"origin/{branch}")
        number = next(self.numbers)
        commit(self.other, f"theirs{number}.txt", f"line{number}\n")
        self.published.add(git(self.other, "rev-parse", "HEAD"))
        return True

    def colleague_pushes(self):
        branch = self.api("GET", f"/tasks/{self.pick()}").json()["branch"]
        if self.colleague_commits(branch):
            git(self.other, "push", "origin", f"HEAD:{branch}")


ACTORS = {
    World.work: 12, World.add: 5, World.approve: 6, World.look: 1, World.clear: 1, World.move: 2,
    World.send_back: 1, World.cancel: 0.5, World.patch: 2, World.switch: 2, World.import_again: 2,
    World.edit_rules: 1,
}  # fmt: skip


def each_line_in_the_base_had_a_yes(world):
    new = world.base_lines() - world.accepted
    waived = {line for line in new if world.docs_are_waived and line.startswith("docs/")}
    assert new - waived == set()
    world.accepted |= waived
    world.tally["waived"] += len(waived)


def done_means_merged(world):
    done = [task["key"] for task in world.tasks("finished=true") if not task.get("cancelled")]
    lines = {line for key in done for line in world.to_merge.pop(key, ())}
    if lines:
        assert lines - world.base_lines() == set()
        world.tally["done"] += 1


def no_published_commit_is_lost(world):
    """It stays on some branch until the base has its lines."""
    reachable = {sha for at in world.clones for sha in git(at, "rev-list", "--branches").split()}
    gone = world.published - reachable - {None}
    for sha in gone:
        assert world.added_lines(sha) - world.base_lines() == set()
    world.published -= gone


INVARIANTS = [each_line_in_the_base_had_a_yes, done_means_merged, no_published_commit_is_lost]


def play(world, actors, invariants):
    chosen = world.dice.choices(list(actors), list(actors.values()), k=STEPS)
    for actor in [World.edit_rules, World.add, World.add, *chosen]:
        print(actor.__name__, make.columns(world.project))  # shown if the test fails
        actor(world)
        world.project.tasks.update(retry_at=None)
        make.drain()
        make.tick(world.project)
        for invariant in invariants:
            invariant(world)


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_breaks_an_invariant(api, repo, seed):
    make_workflows()
    make.configure(api.project, default_workflow=["quick", "reviewed"][seed % 2])
    world = World(api, repo, executor_in(repo), Random(seed))
    play(world, ACTORS, INVARIANTS)
    assert world.tally["done"], "the sequence should get some work merged"


@pytest.mark.parametrize("seed", range(3))
def test_nor_does_one_with_a_remote_and_resets(api, repo, origin, other, seed):
    """An agent that resets drops its task's earlier lines, so those are not sought in the base."""
    make_workflows()
    make.configure(api.project, default_workflow="reviewed")
    world = SharedWorld(api, repo, origin, other, Random(seed))
    actors = ACTORS | {World.send_back: 5, SharedWorld.colleague_pushes: 2}
    play(world, actors, [each_line_in_the_base_had_a_yes, no_published_commit_is_lost])
    assert world.tally["raced"], "a colleague should have pushed while a command ran"
