import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st
from relook.engine.support.text import decode, read_text, rewritten

SAVED_AS = [
    (b"", "utf-8"),
    (b"", "latin-1"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
]


@pytest.mark.parametrize(("mark", "encoding"), SAVED_AS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_rewritten_file_keeps_its_encoding_and_line_ends(mark, encoding, line_end):
    data = mark + f"café{line_end}".encode(encoding)
    assert decode(data) == f"café{line_end}"
    assert rewritten(data, lambda text: text + "thé\n") == data + f"thé{line_end}".encode(encoding)


@pytest.mark.parametrize(("mark", "encoding"), SAVED_AS)
def test_a_file_with_only_a_mark_is_empty(mark, encoding, caplog):
    assert rewritten(mark, lambda text: text + "a") == mark + "a".encode(encoding)
    assert not caplog.records


def test_binary_data_is_not_text():
    assert decode(b"\x89PNG\r\n\x1a\n\0\0") is None


@given(st.binary())
def test_any_bytes_can_be_written_back(data):
    read = read_text(data)
    assert read.encode(read.text) == data
