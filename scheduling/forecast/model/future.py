"""Playing one future to its end."""

from scheduling.forecast.model.project import ProjectRun
from scheduling.forecast.model.timeline import Future, Timeline
from scheduling.forecast.model.world import World


class Play:
    """The same world and number give the same future. Two worlds that differ in one thing get the
    same draws for the rest, so the difference between their futures is not noise."""

    def __init__(self, world: World, number: int) -> None:
        self._asked = world.asked
        self._timeline = Timeline(world.now)
        self.future = Future()
        self.runs = [
            ProjectRun(world, model, self._timeline, self.future, f"{number} {n}", self._finish)
            for n, model in enumerate(world.projects)
        ]
        self._play(world)

    def _play(self, world: World) -> None:
        for run in self.runs:
            run.begin()
        for model in world.projects:
            for task_id in sorted(model.since.keys() - {task.id for task in model.snapshot.tasks}):
                self._finish(task_id)  # the next tick finishes it
        while len(self.future.ends) < len(world.asked):
            for run in self.runs:
                run.agents.take_work()
            if not self._timeline.advance():
                break

    def _finish(self, task_id: int) -> None:
        if task_id in self._asked:
            self.future.ends[task_id] = self._timeline.at - self._timeline.began
        for run in self.runs:
            run.finish_outsider(task_id)
