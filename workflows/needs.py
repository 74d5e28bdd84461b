"""What a task, a step or a requirement needs of an agent, as their rows keep it: one per line."""

import re
from collections.abc import Sequence

from workflows import limits
from workflows.exceptions import Invalid


def clean_needs(texts: Sequence[str]) -> str:
    """In lower case and in order, so that the same needs are the same text."""
    names = {" ".join(name.casefold().split()) for name in re.split(r"[,;\n]", ",".join(texts))}
    names.discard("")
    if len(names) > limits.NEEDS:
        raise Invalid(f"there are {len(names):,} needs; the limit is {limits.NEEDS}")
    return "\n".join(limits.check_text("a need", name, limits.KEY) for name in sorted(names))
