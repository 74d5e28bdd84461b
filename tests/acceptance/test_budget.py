from tests.fake_target import fake_target
from tests.installation import eventually

COSTS_ONE = """echo '{"cost": 1}' > "$TICKBOARD_RESULT" """


def test_a_runner_stops_at_the_budget_with_a_notice_and_goes_on_when_it_is_raised(site, shop):
    with fake_target() as hook:
        site.run("notify", hook.url)
        site.run("project", "shop", "--budget", 2)
        site.import_tasks("shop", [{"key": key} for key in "ABC"])
        site.up()
        site.agent(shop.token, "--", "sh", "-c", COSTS_ONE)
        [message] = eventually(lambda: hook.messages)
        assert "100% reached: 2.00 of 2.00" in message["message"]
        assert [wait["reason"] for wait in shop.get("/tasks/C").json()["waiting"]] == ["budget"]
        site.run("project", "shop", "--budget", 10)
        eventually(lambda: shop.get("/tasks/C").json()["finished"])
    assert shop.get("/spend").json() == [{"name": "shop", "spent": 3, "budget": 10}]
