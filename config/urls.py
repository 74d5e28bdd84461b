from django.conf import settings
from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from scheduling.admin.common.lists import check_other_lists

admin.autodiscover()  # for `command_settings`
check_other_lists(admin.site)
admin.site.site_url = None  # no "View site": the admin is the site

handler400 = "config.refusals.bad_request"
handler403 = "config.refusals.forbidden"
handler404 = "config.refusals.not_found"
handler500 = "config.refusals.server_error"

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("", include("scheduling.urls")),
]

if settings.TICKBOARD_OIDC:
    admin.site.login_template = "config/sso_login.html"
    urlpatterns.append(path("", include("config.sso")))
