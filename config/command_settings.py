"""The settings of a command that serves no page. Importing the pages is a third of its start."""

from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS as _ALL_APPS

INSTALLED_APPS = [
    # This admin looks for no pages until `config.urls` asks it to.
    "django.contrib.admin.apps.SimpleAdminConfig" if app == "django.contrib.admin" else app
    for app in _ALL_APPS
    if app not in ("django_prometheus", "ninja")
]
