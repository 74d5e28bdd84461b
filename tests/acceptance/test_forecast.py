"""The forecast in Chromium, made by the real cluster."""

from playwright.sync_api import expect

from tests.acceptance.test_operator_day import follow, log_in, press  # noqa: F401

PATIENCE = 60_000
HISTORY = """
from datetime import timedelta
from django.utils import timezone
from scheduling.demo.clock import simulated_clock
from tests.teams_at_work import Habits, Team
now = timezone.now()
with simulated_clock((now - timedelta(days=12)).replace(hour=0, minute=0)) as clock:
    team = Team("web", Habits("starter-agent", spread=0.5, dependencies=0.2, most_reviews=2), clock)
    team.add(55)
    team.run(now - timedelta(minutes=1))
print(team.project.pk, team.open_tasks().last().pk)
"""


def test_a_lead_asks_when_and_what_if_and_sees_an_edits_price(site, page, log_in):  # noqa: F811
    project, task = site.python(HISTORY).split()
    log_in("Operator")
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(f"{site.url}/admin/workflows/project/{project}/board/")
    follow(page, "Forecast")
    expect(page.locator("#forecast-answer")).to_contain_text(
        "Reviews are the bottleneck", timeout=PATIENCE
    )
    assert page.evaluate("Chart.getChart(document.querySelector('canvas')).data.datasets.length")
    page.screenshot(path=site.folder / "forecast.png", full_page=True)

    page.get_by_label("Reviewing, as a multiple of today's").fill("3")
    press(page, "Forecast")
    expect(page.locator("#forecast-answer")).to_contain_text(" sooner", timeout=PATIENCE)

    page.goto(f"{site.url}/admin/workflows/task/{task}/change/")
    expect(page.locator("#task-forecast")).to_contain_text("Probably by", timeout=PATIENCE)

    page.goto(f"{site.url}/admin/workflows/taskworkflowselection/switch/?ids={task}")
    page.get_by_label("Workflow", exact=True).select_option("starter-simple")
    press(page, "Preview")
    expect(page.locator(".forecast-price")).to_contain_text("With this edit", timeout=PATIENCE)
    page.screenshot(path=site.folder / "price.png", full_page=True)
    press(page, "Confirm")
    expect(page.locator(".messagelist")).to_contain_text(
        "Changed the workflow of 1 task", timeout=PATIENCE
    )
    assert errors == []
