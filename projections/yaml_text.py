"""Writing YAML in which every value stays on its own line, so that no text can pose as structure."""

import re
from typing import Any

import yaml

# These reorder the text around them. PyYAML leaves them as they are, though always between double quotes.
_BIDIRECTIONAL = re.compile("[\u202a-\u202e\u2066-\u2069]")


class Inline(dict[str, Any]):
    """A mapping that is written on one line. Tuples are too."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _text(dumper: Any, text: str) -> Any:
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style=None if text.isprintable() else '"')


def _inline(dumper: Any, mapping: Inline) -> Any:
    return dumper.represent_mapping("tag:yaml.org,2002:map", mapping, flow_style=True)


def _row(dumper: Any, items: tuple[Any, ...]) -> Any:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(str, _text)
_Dumper.add_representer(Inline, _inline)
_Dumper.add_representer(tuple, _row)


def dump_yaml(value: object) -> str:
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
    return _BIDIRECTIONAL.sub(lambda found: ascii(found[0])[1:-1], text)
