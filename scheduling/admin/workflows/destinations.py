from dataclasses import replace

from django import forms
from django.http import QueryDict

from scheduling.edits.workflows.relocating import displaced_columns
from scheduling.edits.workflows.saving import SaveWorkflow
from scheduling.texts import counted


class DestinationsForm(forms.Form):
    """Asks where the tasks of each displaced column go. With no such column, it is valid."""

    def __init__(self, data: QueryDict, save: SaveWorkflow) -> None:
        self.save, new = save, save.spec
        displaced = displaced_columns(save.replacing.spec(), new) if save.replacing else {}
        self.origins = {f"destination-{column.id}": column for column in displaced}
        super().__init__(data if self.origins.keys() <= data.keys() else None, label_suffix="")
        for name, column in self.origins.items():
            alike = {c.key: c.name for c in new.columns if c.terminal == column.terminal}
            tasks = counted(displaced[column], "finished task" if column.terminal else "task")
            self.fields[name] = forms.ChoiceField(
                label=f"Move the {tasks} in “{column.name}” to",
                choices={"": "Choose a column"} | alike,
                initial=data.get(name),
                help_text="" if alike else "Finished tasks stay finished: keep a terminal column.",
            )

    def answered(self) -> SaveWorkflow | None:
        """The save with its destinations, once they are all given."""
        if not self.is_valid():
            return None
        chosen = {column.key: self.cleaned_data[name] for name, column in self.origins.items()}
        return replace(self.save, destinations=chosen)
