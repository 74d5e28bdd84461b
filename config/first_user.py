import secrets

from django.conf import settings
from django.contrib.auth.models import User

USERNAME = "admin"


def first_password(*, remember: bool) -> str | None:
    """Make the first admin user if there is none, and return its password if that is known.

    Only a demo remembers the password, in a private file, so that it can show it again.
    """
    file = settings.TICKBOARD_HOME / "demo-password"
    if not User.objects.exists():
        password = secrets.token_hex(10)
        User.objects.create_superuser(USERNAME, password=password)
        if remember:
            file.touch(mode=0o600)
            file.write_text(password)
        return password
    user = User.objects.filter(username=USERNAME).first()
    remembered = file.read_text() if remember and file.exists() else None
    return remembered if remembered and user and user.check_password(remembered) else None
