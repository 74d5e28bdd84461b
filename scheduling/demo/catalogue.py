"""What the demo's projects are called, and the tasks that they have."""

from random import Random
from typing import NamedTuple

from scheduling.demo import reports
from scheduling.tasks.edits import TaskEdit

PARTS = {
    "storefront": (
        "cart", "product page", "wish list", "size guide", "gift card", "store finder", "banner",
        "stock badge", "mini basket", "colour swatch", "zoom view", "sale page",
    ),
    "checkout": ("address form", "coupon field", "order summary", "tax rules"),
    "billing": ("invoice PDF", "refund flow", "dunning email", "usage meter"),
    "search": ("query parser", "synonym list", "result ranking", "autocomplete"),
    "accounts": ("sign-up form", "password reset", "session list", "profile page"),
    "inventory": ("stock count", "reorder rule", "barcode scan", "supplier feed"),
    "shipping": ("label printer", "rate table", "tracking page", "customs form"),
    "notifications": ("daily digest", "push sender", "opt-out page", "bounce handler"),
    "analytics": ("funnel report", "event schema", "cohort table", "nightly rollup"),
    "mobile-app": ("home tab", "offline cache", "deep links", "photo upload"),
    "design-system": ("date picker", "colour tokens", "modal dialog", "data table"),
    "docs-site": ("quick start", "API reference", "version switcher", "changelog page"),
    "support-desk": ("ticket inbox", "saved replies", "SLA timer", "chat widget"),
    "data-pipeline": ("order import", "dedupe step", "schema check", "backfill job"),
    "platform": ("deploy script", "log shipper", "health probe", "backup job"),
    "public-api": ("rate limiter", "webhook sender", "key rotation", "orders endpoint"),
    "reviews": ("rating widget", "spam filter", "photo gallery", "reply form"),
    "loyalty": ("points ledger", "tier badge", "referral link", "expiry notice"),
    "returns": ("return form", "drop-off map", "store credit", "inspection queue"),
    "catalogue": ("bulk editor", "image resizer", "category tree", "price history"),
    "fraud": ("risk score", "block list", "review queue", "velocity rule"),
    "translations": ("string extractor", "plural rules", "locale picker", "glossary"),
}  # fmt: skip


class Chore(NamedTuple):
    """Its title and its file each have a place for the part."""

    title: str
    description: str
    label: str
    file: str = ""


MIGRATION = Chore(
    "Index the table behind the {}",
    "Each request scans all of it.",
    "database",
    "src/{}/migrations/0002_index.py",
)
CHORES = (
    Chore("Add tests for the {}", "It has none, and it changes often.", "chore", "tests/{}.py"),
    Chore("Speed up the {}", "It is among the slowest tenth. Measure first.", "speed"),
    Chore("Fix the time zone bug in the {}", "It is a day off just after midnight.", "bug"),
    Chore("Log errors from the {}", "Failures are swallowed, so nobody hears of them.", "chore"),
    Chore(
        "Remove dead code from the {}",
        "Its old flag has been on for a year.",
        "chore",
        "src/{}/*.py",
    ),
    Chore("Document the {}", "One page: what it does, and how to change it.", "docs", "docs/{}.md"),
    Chore(
        "Handle empty input in the {}", "It crashes; it should say why.", "bug", "src/{}/views.py"
    ),
    Chore("Make the {} work by keyboard", "Tab skips it, and Escape does nothing.", "feature"),
    MIGRATION,
)
DOOMED = Chore(reports.DOOMED + " the {}", "It is three major versions behind.", "chore")
UNCLEAR = Chore(reports.UNCLEAR + " the {}", "Keep them for as long as is usual.", "privacy")


def every_task(project: str, dice: Random) -> list[TaskEdit]:
    """Each chore for each of the project's parts, shuffled."""
    tasks = [task(chore, part, dice) for part in PARTS[project] for chore in CHORES]
    dice.shuffle(tasks)
    return tasks


def task(chore: Chore, part: str, dice: Random) -> TaskEdit:
    return TaskEdit(
        title=chore.title.format(part),
        description=chore.description,
        labels=[chore.label],
        files=chore.file.format(part.lower().replace(" ", "_")).split(),
        priority=dice.choices(["urgent", "high", "normal", "low"], [1, 3, 10, 3])[0],
    )
