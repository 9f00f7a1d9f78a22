"""A Markdown document as blocks of prose, without its code blocks, comments and front matter."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

# Stands for a code span in prose, so that the words around it do not seem to start or end a line.
CODE = "\ufffc"
_FRONT_MATTER = re.compile(r"\A---[ \t]*\r?\n(?=[\w#]).*?\n(?:---|\.\.\.)[ \t]*(?=\r?\n|\Z)", re.DOTALL)
_SILENCER = re.compile(r"<!--\s*relook: ?ignore\s*-->")
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HTML_LINK = re.compile(r"""<(?:a|img)\s[^<>]*?(?<![\w-])(?:href|src)=["']([^"'<>]*)["']""", re.IGNORECASE)
_HTML_ID = re.compile(r"""\s(?:id|name)=["']?([^"'<>\s]+)""", re.IGNORECASE)

Kind = Literal["heading", "item", "paragraph", "header_cell", "cell", "html"]


@dataclass(frozen=True)
class Line:
    number: int
    # With code spans and struck-out words, and with CODE in their place.
    text: str
    prose: str
    links: tuple[str, ...]
    silenced: bool


@dataclass(frozen=True)
class Block:
    # "item" is the first paragraph of a list item.
    kind: Kind
    lines: tuple[Line, ...]
    # A heading's level, a cell's column from 0, or the number of lists around anything else.
    depth: int
    quoted: bool
    html_ids: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)


# Four checks read each document, in every iteration, and parsing is most of their time.
@lru_cache(maxsize=1024)
def parse_blocks(document: str) -> Sequence[Block]:
    text = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), document)
    # A parser builds its rule tables on first use, so threads do not share one.
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    blocks: list[Block] = []
    lists = quotes = column = 0
    for index, token in enumerate(tokens):
        if token.type.startswith("list_item"):
            lists += token.nesting
        elif token.type.startswith("blockquote"):
            quotes += token.nesting
        elif token.type in ("tr_open", "td_close", "th_close"):
            column = 0 if token.type == "tr_open" else column + 1
        elif token.type == "html_block":
            html = _HTML_COMMENT.sub(lambda match: "\n" * match[0].count("\n"), token.content)
            blocks.append(Block("html", tuple(_html_lines(token, html)), lists, quotes > 0, (*_HTML_ID.findall(html),)))
        elif token.type == "inline":
            kind, depth = _place(tokens, index, lists, column)
            html = "".join(child.content for child in token.children or () if child.type == "html_inline")
            blocks.append(Block(kind, tuple(_lines(token)), depth, quotes > 0, (*_HTML_ID.findall(html),)))
    return blocks


def is_template(path: str) -> bool:
    """Whether a path names a template, which is meant to hold slots and links that do not resolve yet."""
    return re.search(r"(?:^|[/._-])templates?(?:/|\.\w+$)", path.lower()) is not None


def _place(tokens: list[Token], index: int, lists: int, column: int) -> tuple[Kind, int]:
    parent = tokens[index - 1]
    if parent.type == "heading_open":
        return "heading", int(parent.tag[1])
    if parent.type in ("th_open", "td_open"):
        return "header_cell" if parent.type == "th_open" else "cell", column
    return "item" if tokens[index - 2].type == "list_item_open" else "paragraph", lists


def _first_line(token: Token) -> int:
    return token.map[0] + 1 if token.map else 1


def _html_lines(token: Token, html: str) -> Iterator[Line]:
    for number, (line, raw) in enumerate(
        zip(html.split("\n"), token.content.split("\n"), strict=True), _first_line(token)
    ):
        yield Line(number, "", "", tuple(_HTML_LINK.findall(line)), bool(_SILENCER.search(raw)))


def _lines(inline: Token) -> Iterator[Line]:
    rows: list[list[Token]] = [[]]
    struck = 0
    for child in inline.children or ():
        if child.type in ("softbreak", "hardbreak"):
            rows.append([])
        elif child.tag == "s":
            struck += child.nesting
        elif struck:
            rows[-1].append(Token("struck", "", 0, content=child.content))
        else:
            rows[-1].append(child)
    number = _first_line(inline)
    for row in rows:
        words = [child for child in row if child.type in ("text", "code_inline", "struck")]
        html = "".join(child.content for child in row if child.type == "html_inline")
        links = [str(child.attrs[name]) for child in row for name in ("href", "src") if name in child.attrs]
        yield Line(
            number,
            text="".join(child.content for child in words).strip(),
            prose="".join(child.content if child.type == "text" else CODE for child in words).strip(),
            links=(*links, *_HTML_LINK.findall(_HTML_COMMENT.sub("", html))),
            silenced=bool(_SILENCER.search(html)),
        )
        number += 1 + html.count("\n")
