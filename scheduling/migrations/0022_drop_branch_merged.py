from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("scheduling", "0021_code_states")]

    operations = [migrations.RemoveField("branch", "merged")]
