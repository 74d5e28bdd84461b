"""The workflow editor, and what the admin's pages in both apps have in common."""

from django.contrib import admin

from workflows.admin.workflows import WorkflowAdmin
from workflows.models import Workflow

admin.site.register(Workflow, WorkflowAdmin)
