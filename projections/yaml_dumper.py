"""PyYAML's dumper, set up for `yaml_text`. It is a module of its own since PyYAML is slow to import."""

from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _text(dumper: Any, text: str) -> Any:
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style=None if text.isprintable() else '"')


def _inline(dumper: Any, mapping: dict[str, Any]) -> Any:
    return dumper.represent_mapping("tag:yaml.org,2002:map", mapping, flow_style=True)


def _row(dumper: Any, items: tuple[Any, ...]) -> Any:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(str, _text)
# For `Inline`, the only subclass of dict that is written.
_Dumper.add_multi_representer(dict, _inline)
_Dumper.add_representer(tuple, _row)


def dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
