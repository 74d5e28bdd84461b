from dataclasses import replace

from scheduling.edits import commit
from scheduling.edits.workflows.revisions import history
from scheduling.edits.workflows.saving import SaveWorkflow
from tests.factories import save_workflow
from workflows.models import Workflow


def test_each_workflow_has_revision_one_and_can_be_restored_to_it(upgraded):
    for workflow in Workflow.objects.exclude(key="own"):
        [revision] = history(workflow.key)
        assert (revision.number, workflow.version) == (1, 1)
        assert revision.spec() == workflow.spec()
    simple = Workflow.objects.get(key="starter-simple")
    before = simple.spec()
    save_workflow(replace(before, steps=()), actor="x", replacing=simple)
    restored = commit(SaveWorkflow.restoring("starter-simple", 1), actor="x")[0].workflow
    assert (restored.version, restored.spec()) == (3, before)
