"""A command for `tickboard agent` that only pretends: it waits, and reports something plausible."""

import json
import os
import random
import sys
import time
from pathlib import Path


def main() -> None:
    title, steps = os.environ["TICKBOARD_TITLE"], os.environ["TICKBOARD_STEPS"].split(",")
    time.sleep(random.uniform(5, 30))
    luck = random.random()
    if luck < 0.05:
        sys.exit("(simulated) 2 tests failed")
    result: dict[str, object] = {"output": f"(simulated) Done: {title}. The tests pass."}
    if "plan" in steps:
        plan = f"(simulated) 1. Write a test for: {title}\n2. Make it pass\n3. Update the docs"
        result = {"output": plan, "needs_approval": luck > 0.85}
    elif "review" in steps and luck < 0.2:
        result = {"send_back": "(simulated) The empty case has no test."}
    Path(os.environ["TICKBOARD_RESULT"]).write_text(json.dumps(result))


if __name__ == "__main__":
    main()
