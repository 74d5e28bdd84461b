"""Whatever the API and the importers accept, the admin saves, and leaves as it was."""

from contextlib import suppress

from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scheduling.admin.common.pages import url
from tests.factories import add, configure, describe, edit, keys
from tests.integration.admin.browsing import submit, words
from workflows import limits
from workflows.exceptions import Invalid

AWKWARD = st.text('a,;{}/\\ \t\r\n\x0b\x85\xa0\u2028<&"é😀', min_size=1, max_size=6)
EDITS = st.fixed_dictionaries(
    {
        "title": AWKWARD,
        "description": AWKWARD,
        "labels": st.lists(AWKWARD, max_size=3),
        "files": st.lists(st.text("a,;{}/\\ *\xa0\u2028é", min_size=1, max_size=6), max_size=3),
        "depends_on": st.lists(st.text("a \xa0<&é", min_size=1, max_size=3), max_size=2),
    }
)


def save_priority(operator, project, key):
    """Returns whether that, and nothing else, has changed."""
    before = describe(project, key)
    page = operator.get(url("workflows_task_change", project.tasks.get(key=key).pk))
    submit(operator, page, "title", priority="0")
    after = describe(project, key)
    return {name for name in before if before[name] != after[name]} == {"priority"}


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(EDITS)
def test_a_task_of_awkward_texts_is_saved_as_it_was(operator, project, fields):
    with transaction.atomic():
        add(project, "T", paused=True)
        for key in fields["depends_on"]:
            with suppress(Invalid):
                add(project, key.strip() or "blank", column="done")
        for name, value in fields.items():
            with suppress(Invalid):
                edit(project, "T", **{name: value})
        assert save_priority(operator, project, "T")
        transaction.set_rollback(True)


def test_a_task_at_every_limit_is_saved_as_it_was(operator, project):
    add(project, *keys(300), column="done")
    add(
        project,
        "T",
        paused=True,
        title="😀" * limits.TITLE,
        description="é\n" * (limits.TEXT // 2),
        labels=[f"{n:03}".ljust(limits.LABEL, "é") for n in range(limits.LABELS)],
        files=[f"{n:04}/".ljust(limits.PATH, "é") for n in range(limits.FILES)],
        depends_on=keys(300),
    )
    assert save_priority(operator, project, "T")


def test_a_comma_that_a_program_stored_in_a_path_bars_no_other_edit(operator, project):
    add(project, "T", paused=True)
    project.tasks.update(files="a,b.py")
    assert save_priority(operator, project, "T")


def test_no_box_of_the_task_form_cuts_a_long_paste_short(operator, project):
    page = operator.get(url("workflows_task_add", project=project.pk))
    assert "maxlength" not in page.text
    assert "at most 500 characters" in words(submit(operator, page, "title", title="x" * 501))


def test_a_project_whose_name_has_a_line_break_can_be_renamed(operator, project):
    configure(project, name="Two\nlines", actor="test")
    page = operator.get(url("workflows_project_change", project.pk))
    submit(operator, page, "name", name="One")
    project.refresh_from_db()
    assert project.name == "One"
