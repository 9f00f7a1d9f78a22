"""The URL of a PostgreSQL store, whose password must appear in no output."""

import re
from urllib.parse import unquote

from ..support.errors import RelookError

_URL = re.compile(r"(?s)(?P<scheme>postgres(?:ql)?://)(?:(?P<user>[^:@/?]*)(?::(?P<password>.*))?@)?(?P<place>[^?]*).*")


class Address:
    def __init__(self, url: str) -> None:
        if (parts := _URL.fullmatch(url)) is None:
            raise RelookError("bad_store", "the store must be the path of a SQLite file, or a postgresql:// URL.")
        self.url = url
        self._shown = parts["scheme"] + (f"{parts['user']}@" if parts["user"] else "") + parts["place"]
        passwords = [parts["password"] or "", *re.findall(r"password=([^&]*)", url)]
        # A password that is not percent-encoded falls apart, and its pieces are taken for a host or a port.
        pieces = {piece for each in passwords for piece in (each, unquote(each), *re.split(r"[@/:?,]", each))}
        self._secrets = sorted(filter(None, pieces), key=len, reverse=True)

    def __str__(self) -> str:
        return self._shown

    def masked(self, text: str) -> str:
        for secret in self._secrets:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
        return text
