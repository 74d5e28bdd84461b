"""Settings, from the environment. docs/configuration.md describes each variable."""

import os
from datetime import timedelta
from urllib.parse import urlsplit

from config import variables
from config.database import database
from config.home import make_home, secret_key
from scheduling import cluster
from workflows import limits

TICKBOARD_HOME = make_home()
TICKBOARD_URL = variables.public_url()
TICKBOARD_METRICS_TOKEN = os.environ.get("TICKBOARD_METRICS_TOKEN", "")
TICKBOARD_OIDC = variables.oidc_provider()
GITHUB_API_URL = variables.github_api_url()
GITHUB_TOKEN = os.environ.get("GITHUB_TOKEN", "")

DEBUG = variables.debug()
SECRET_KEY = os.environ.get("TICKBOARD_SECRET_KEY") or secret_key(TICKBOARD_HOME)
DATABASES = {"default": database(os.environ.get("DATABASE_URL", ""), TICKBOARD_HOME)}
Q_CLUSTER = cluster.Q_CLUSTER | {"workers": variables.workers()}
TIME_ZONE = variables.time_zone()
USE_TZ = True

INSTALLED_APPS = [
    "config",
    "scheduling",
    "workflows",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_prometheus",
    "django_q",
    "ninja",
]
MIDDLEWARE = [
    "django_prometheus.middleware.PrometheusBeforeMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "config.middleware.limit_request_size",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "config.middleware.MeasureLatency",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"

# Served straight from the installed packages, so there is no `collectstatic` step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

DATA_UPLOAD_MAX_MEMORY_SIZE = limits.FORM_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = limits.FORM_FIELDS
DATA_UPLOAD_MAX_NUMBER_FILES = 50

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "scheduling.teams.TeamBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_REDIRECT_URL = "admin:index"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "config.middleware.client_address"
AXES_LOCKOUT_TEMPLATE = "config/locked_out.html"
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True

ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
if TICKBOARD_URL:
    ALLOWED_HOSTS.append(urlsplit(TICKBOARD_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [TICKBOARD_URL]
if TICKBOARD_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": variables.log_level()},
    "loggers": {"django": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}
