from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("scheduling", "0024_keep_token_teams")]

    operations = [migrations.RemoveField(model_name="token", name="team")]
