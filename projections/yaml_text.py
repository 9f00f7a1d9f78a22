"""Writing YAML in which every value stays on its own line, so that no text can pose as structure."""

import re
from typing import Any

# These reorder the text around them. PyYAML leaves them as they are, though always between double quotes.
_BIDIRECTIONAL = re.compile("[\u202a-\u202e\u2066-\u2069]")


class Inline(dict[str, Any]):
    """A mapping that is written on one line. Tuples are too."""


def dump_yaml(value: object) -> str:
    from .yaml_dumper import dump

    text = dump(value)
    return _BIDIRECTIONAL.sub(lambda found: ascii(found[0])[1:-1], text)
