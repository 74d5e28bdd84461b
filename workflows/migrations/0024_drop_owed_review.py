from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("workflows", "0023_waivers"), ("scheduling", "0021_code_states")]

    operations = [
        migrations.RemoveField("task", "owed_in"),
        migrations.RemoveField("task", "owed_review"),
    ]
