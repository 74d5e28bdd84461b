"""A trait's settings, as the file spells them.

A workflow from Fusion can hold any setting. In the file, one that neither program knows begins with
`x-`, so that a misspelled `limit` is refused and a dump still applies.
"""

from typing import Any

from scheduling.files.setup.nodes import SPARE, Node
from workflows.traits import Hold, StallDetection, Wip

_KNOWN = {
    "hold": [*Hold.model_fields],
    "wip": [*Wip.model_fields, "countPending"],
    "stall-detection": [*StallDetection.model_fields, "action"],
    "intake": ["autoTriage"],
    "human-review": ["approvers", "checklist"],
    "merge": ["strategy", "fileScope", "rules", "squash", "conflictStrategy"],
    "merge-blocker": [],
    "complete": [],
    "archived": [],
}


def read_settings(trait: str, node: Node) -> dict[str, object]:
    if node.is_null:
        return {}
    if trait not in _KNOWN:  # it is only kept, never executed
        return {key: value.as_json() for key, value in node.entries().items()}
    node.without_spares().fields(_KNOWN[trait])
    return {key.removeprefix(SPARE): value.as_json() for key, value in node.entries().items()}


def spell_settings(trait: str, settings: dict[str, Any]) -> dict[str, Any]:
    spelled = {}
    for key, value in settings.items():
        if trait in _KNOWN and key not in _KNOWN[trait]:
            key = SPARE + key
        spelled[key] = value
    return spelled
