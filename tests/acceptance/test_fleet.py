"""The manual's three runners and its rules, on one backlog and one budget."""

import re
import shlex
from pathlib import Path

from tests.fake_target import fake_target
from tests.installation import eventually

MANUAL = (Path(__file__).parents[2] / "docs" / "fleet.md").read_text()
COSTS_ONE = """echo "$0"; echo '{"cost": 1}' > "$TICKBOARD_RESULT" """
KINDS = {"L": {"labels": ["size:l"]}, "G": {"files": ["ml/train.py"]}, "P": {}}
MAY_TAKE = {"L": {"dear-agent", "gpu-agent"}, "G": {"gpu-agent"}, "P": {"cheap-agent", "gpu-agent"}}


def test_three_kinds_of_runner_share_a_backlog_stop_at_the_budget_and_go_on(site, shop):
    def reasons():
        tasks = shop.get("/tasks?finished=false").json()["items"]
        return {wait["reason"] for task in tasks for wait in task["waiting"]}

    (site.folder / "rules.yaml").write_text(re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1])
    site.run("apply", "rules.yaml")
    site.run("project", "shop", "--budget", 3, "--max-concurrent", 4)
    tasks = [{"key": f"{kind}{n}"} | facts for n in range(3) for kind, facts in KINDS.items()]
    site.import_tasks("shop", tasks)
    with fake_target() as hook:
        site.run("notify", hook.url)
        site.up()
        for line in re.findall(r"^tickboard agent (.*)", MANUAL, re.M):
            *options, name = shlex.split(line, comments=True)
            site.agent(shop.token, *options, "sh", "-c", COSTS_ONE, name)
        eventually(lambda: any("100% reached" in each["message"] for each in hook.messages))
        eventually(lambda: "budget" in reasons())
        assert 3 <= shop.get("/spend").json()[0]["spent"] <= 5  # two more may be under way
        site.run("project", "shop", "--budget", 20)
        eventually(lambda: shop.get("/tasks?finished=true").json()["count"] == len(tasks))
    assert shop.get("/spend").json() == [{"name": "shop", "spent": 9, "budget": 20}]
    for task in tasks:
        [output] = shop.get(f"/tasks/{task['key']}").json()["outputs"]
        assert output["text"].strip() in MAY_TAKE[task["key"][0]]
