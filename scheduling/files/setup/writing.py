"""Plain values as YAML that is easy to read, and that any YAML reader takes the same way."""

import io
import re
import sys
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from workflows.rules import LISTS

# Anything else is quoted, as one version of YAML or another would take it for more than text.
_PLAIN = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[^\W\d_][^:#'\"]*", re.I)
_ON_ONE_LINE = ("traits", *LISTS)


def as_yaml(values: dict[str, Any]) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style = False
    yaml.width = sys.maxsize  # a folded line makes a noisy diff
    yaml.indent(mapping=2, sequence=4, offset=2)
    file = io.StringIO()
    yaml.dump(values, file)
    return file.getvalue()


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> Any:
        style = '"'
        if _fits_a_block(text):
            style = "|"
        elif text.isprintable() and text == text.strip() and _PLAIN.fullmatch(text):
            style = ""
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style or None)

    def represent_in_order(self, values: dict[str, Any]) -> Any:
        node = self.represent_mapping("tag:yaml.org,2002:map", {})
        for key, value in values.items():
            inner = self.represent_data(value)
            if key in _ON_ONE_LINE and isinstance(value, dict | list):
                inner.flow_style = True
            node.value.append((self.represent_data(key), inner))
        return node


_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_representer(dict, _Representer.represent_in_order)


def _fits_a_block(text: str) -> bool:
    """Several lines, with nothing that a block, or an editor that trims lines, would lose."""
    lines = text.removesuffix("\n").split("\n")
    if len(lines) < 2 or not lines[-1] or text[0].isspace():
        return False
    return all(line.replace("\t", "").isprintable() and line == line.rstrip() for line in lines)
