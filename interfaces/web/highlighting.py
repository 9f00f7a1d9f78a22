"""Code and Markdown as HTML. Neither can bring markup of its own: no tag, link or image is taken from the text."""

from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from markupsafe import Markup

from ..cli.output import harmless

_MARKDOWN = ("heading", "list", "emphasis", "backticks", "code", "fence", "blockquote", "escape", "entity")
_CLASSES = ("Comment", "Keyword", "String", "Number", "Function", "Class", "Heading", "Subheading", "Tag")
# Some lexers take quadratic time on a long line.
_LONGEST_LINE = 1000


def highlighted(lines: Sequence[str], path: str) -> list[Markup]:
    """Return each line as HTML, coloured as the file's name suggests."""
    lines = [harmless(line).replace("\n", " ").replace("\r", " ") for line in lines]
    lexer = _lexer(PurePosixPath(path).suffix.lower())
    if lexer is None or any(len(line) > _LONGEST_LINE for line in lines):
        return [*map(Markup.escape, lines)]
    pieces: list[list[str]] = [[]]
    for _, token, text in lexer.get_tokens_unprocessed("\n".join([*lines, ""])):
        name = next((part.lower() for part in token if part in _CLASSES), None)
        for number, piece in enumerate(text.split("\n")):
            if number:
                pieces.append([])
            pieces[-1].append(
                f'<span class="is-{name}">{Markup.escape(piece)}</span>' if name else Markup.escape(piece)
            )
    shown = [Markup("".join(each)) for each in pieces[:-1]]
    return shown if len(shown) == len(lines) else [*map(Markup.escape, lines)]


@cache
def _lexer(suffix: str) -> Any:
    """Return the lexer for a suffix, or None. pygments' own search by file name takes a fifth of a second."""
    import pygments.lexers

    lexers: Any = pygments.lexers
    fitting = [names for _, names, files, _ in lexers.get_all_lexers(plugins=False) if names and f"*{suffix}" in files]
    return lexers.get_lexer_by_name(min(fitting, key=lambda names: suffix[1:] not in names)[0]) if fitting else None


def document(markdown: str) -> Markup:
    from markdown_it import MarkdownIt

    # An entity may stand for a control character, so those are spelt out afterwards too.
    return Markup(harmless(MarkdownIt("zero").enable(_MARKDOWN).render(harmless(markdown))))
