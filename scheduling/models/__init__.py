from scheduling.models.approval import Approval
from scheduling.models.branch import Branch
from scheduling.models.event import Event, Feed
from scheduling.models.forecast import StoredForecast
from scheduling.models.lease import Lease, ServerHeartbeat
from scheduling.models.notice import Notice, Target
from scheduling.models.scheduler_state import SchedulerState
from scheduling.models.spend import BudgetAlert, MonthlySpend, Spend
from scheduling.models.summary import JourneySummary
from scheduling.models.sweep import Sweep
from scheduling.models.tick import Tick
from scheduling.models.token import Scope, Token
from scheduling.models.trial import Enrolment, Trial
from scheduling.models.wake import Wake

__all__ = [
    "Approval",
    "Branch",
    "BudgetAlert",
    "Enrolment",
    "Event",
    "Feed",
    "JourneySummary",
    "Lease",
    "MonthlySpend",
    "Notice",
    "SchedulerState",
    "Scope",
    "ServerHeartbeat",
    "Spend",
    "StoredForecast",
    "Sweep",
    "Target",
    "Tick",
    "Token",
    "Trial",
    "Wake",
]
