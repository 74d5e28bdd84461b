from typing import Any

from django.http import Http404, HttpRequest
from django.urls import re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser

from scheduling import texts
from scheduling.api import catalogue, claims, errors, forecast, history, imports, task_list, tasks
from scheduling.api.auth import TokenAuth
from scheduling.userfiles import decode, parse_json


class BoundedParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        if request.resolver_match and "lease" in request.resolver_match.kwargs:
            return texts.parse_report(request.body)
        return parse_json(decode(request.body))


api = NinjaAPI(
    title="Tickboard",
    version="1",
    urls_namespace="tickboard-api",
    auth=TokenAuth(),
    parser=BoundedParser(),
    docs=Swagger(settings={"validatorUrl": None}),
)
api.add_router("", tasks.router)
api.add_router("", task_list.router)
api.add_router("", imports.router)
api.add_router("", claims.router)
api.add_router("", history.router)
api.add_router("", forecast.router)
api.add_router("", catalogue.router)
for kind in (Exception, Http404, HttpError, ValidationError, AuthenticationError):
    api.add_exception_handler(kind, errors.handle)

routes, app_name, _ = api.urls
for route in routes:
    route.callback = errors.guarded(route.callback)  # type: ignore[arg-type]
urlpatterns = [
    *(route for route in routes if str(route.pattern)),
    re_path("", csrf_exempt(errors.no_such_route), name="api-root"),
]
