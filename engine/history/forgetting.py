"""Removing blobs for good, on the record."""

import secrets
from collections.abc import Sequence

from ...events.archive import BlobsForgotten
from ...projections.state.run import Json
from ..core.aggregate import Aggregate
from ..core.archive import NOTE
from ..core.session import Session
from ..support.errors import RelookError
from ..support.secrets import mask
from ..support.text import decode, one_line

_SHORTEST = 6


def forget(session: Session, hashes: Sequence[str], containing: str | None, reason: str) -> Json:
    by, store = session.operator("forget"), session.store
    if not hashes and len(containing or "") < _SHORTEST:
        raise RelookError(
            "usage", f"name a blob by its hash, or give --containing with at least {_SHORTEST} characters."
        )
    digests = {store.blobs.resolve(prefix) for prefix in hashes}
    if containing:
        digests |= {each for each in store.blobs.all() if containing in (decode(store.blobs.stored(each) or b"") or "")}
    if digests:
        said = one_line(mask(reason, [containing] if containing else []))
        with store.database.transaction():
            Aggregate(store, NOTE, f"note-{secrets.token_hex(8)}").record(
                BlobsForgotten(by=by, digests=tuple(sorted(digests)), reason=said)
            )
            store.blobs.delete(digests)
        store.database.scrub()
    return {"forgotten": sorted(digests)}
