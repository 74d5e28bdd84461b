from workflows.models.change import Change
from workflows.models.project import (
    ColumnLimit,
    Project,
    ProjectConfig,
    PromptOverride,
    SiteConfig,
    TeamConfig,
)
from workflows.models.revision import KeptOverride, Revision
from workflows.models.rule import Rule
from workflows.models.selection import TaskWorkflowSelection
from workflows.models.starter import InstalledStarter
from workflows.models.submission import Submission
from workflows.models.task import Dependency, Priority, Task
from workflows.models.workflow import Column, Step, Workflow

__all__ = [
    "Change",
    "Column",
    "ColumnLimit",
    "Dependency",
    "InstalledStarter",
    "KeptOverride",
    "Priority",
    "Project",
    "ProjectConfig",
    "PromptOverride",
    "Revision",
    "Rule",
    "SiteConfig",
    "Step",
    "Submission",
    "Task",
    "TaskWorkflowSelection",
    "TeamConfig",
    "Workflow",
]
