from scheduling.forecast import serving
from scheduling.forecast.questions import ForecastQuestion
from scheduling.models import StoredForecast
from workflows.models import Project


def test_a_forecast_reads_the_history_of_the_first_release(upgraded):
    serving.ask(ForecastQuestion(Project.objects.get(key="shop")))
    serving.work_a_slice()
    assert StoredForecast.objects.get().answer["why_not"].startswith("A forecast needs 10 tasks")
