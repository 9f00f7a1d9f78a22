"""Runs in one file: exporting them, verifying the file anywhere, and adding it to another store."""

import secrets
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from ...events.archive import BundleImported
from ...events.base import blobs_in
from ...events.run import ApprovalRevoked, RunMarked
from ...projections.state.run import Json
from ..core.aggregate import Aggregate
from ..core.archive import NOTE
from ..core.session import Session
from ..registry import folded
from ..store.records import BrokenRecord, Record
from ..store.store import Store
from ..support.errors import RelookError
from ..workspace.files import replacing
from .audit import audit
from .bundle_file import Unpacked, is_bundle, lines, pack, unpack
from .replay import replay


def export(session: Session, runs: Sequence[str], whole: bool, name: str | Path) -> Json:
    store, path = session.store, session.workspace.cwd / name
    if bool(runs) == whole:
        raise RelookError("usage", "name the runs to export, or give --all.")
    if path.is_dir() or (path.is_file() and path.stat().st_size and not is_bundle(path)):
        raise RelookError(
            "bad_target", f"{name} exists and is not a bundle, so it is left as it is. Name another file."
        )
    chosen = list(dict.fromkeys(map(session.find_run, runs)))
    # A pass is no evidence without the runs that it rests on.
    for run in chosen:
        chosen += [each for each in store.runs.relied_on(run) if each not in chosen and store.runs.get(each)]
    with store.database.transaction(write=False):
        try:
            with replacing(path) as temporary:
                pack(temporary, lambda: _content(store, chosen, whole))
        except BrokenRecord as error:
            raise error.for_the_user() from error
        count = store.runs.count() if whole else len(chosen)
    return {"file": str(name), "runs": count, "bytes": path.stat().st_size}


def _content(store: Store, runs: Sequence[str], whole: bool) -> Iterator[bytes]:
    named = _blobs_of(store, runs)
    digests = store.blobs.all() if whole else named
    streams = None if whole else [*runs, *_notes_on(store, named)]
    blobs = ((digest, data) for digest in digests if (data := store.blobs.stored(digest)) is not None)
    return lines(_records(store, streams), blobs, whole)


def _records(store: Store, streams: Iterable[str] | None) -> Iterator[Record]:
    scans = [store.scan()] if streams is None else map(store.scan, streams)
    return (Record.decoded(*event) for scan in scans for _, event in scan)


def _blobs_of(store: Store, streams: Iterable[str]) -> list[str]:
    return sorted(
        {digest for name in streams for digest in blobs_in([event for event, _ in folded(store, name).history])}
    )


def _notes_on(store: Store, digests: list[str]) -> list[str]:
    """Return the notes that say why any of these blobs is absent."""
    wanted = set(digests)
    return sorted({note for note, digest in store.blobs.notes() if digest in wanted})


@contextmanager
def _verified(path: Path, head: str | None) -> Generator[tuple[Store, Unpacked, Json]]:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder) / "bundle.db", create=True)
        try:
            unpacked = unpack(path, store)
            try:
                result = _examined(store, unpacked, head)
            except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, AssertionError) as error:
                # Hashes have no key, so the folds may be given events that relook would never have written.
                message = f"{path.name} holds events that do not fit together ({error!r:.80}). Export it again."
                raise RelookError("bad_bundle", message) from error
            yield store, unpacked, result
        finally:
            store.database.close()


def _examined(store: Store, unpacked: Unpacked, head: str | None) -> Json:
    with store.database.transaction():
        for stream in store.streams():
            with suppress(BrokenRecord):
                folded(store, stream).write_rows()
    result, replayed = audit(store, head), replay(store, None)
    diverged = [f"{each['run']} {each['problem']}" for each in replayed["differences"] if "version" in each]
    problems = list(dict.fromkeys([*unpacked.problems, *result["problems"], *diverged]))
    runs = [{key: run[key] for key in ("run", "kind", "outcome")} for run in store.runs.page()]
    return {
        **result,
        "ok": not problems,
        "problems": problems,
        "contents": runs,
        "older_rules": replayed["older_rules"],
    }


def audit_bundle(path: Path, head: str | None) -> Json:
    with _verified(path, head) as (_, _, result):
        return result


def import_bundle(session: Session, path: Path, as_history: bool) -> Json:
    """A whole store's bundle restores an empty store as it was. Otherwise its runs are labelled as imported."""
    with _verified(path, None) as (source, unpacked, result):
        if not result["ok"]:
            message = f"{path.name} fails its audit ({result['problems'][0]}), so nothing of it was imported."
            raise RelookError("bad_bundle", f"{message} `relook audit {path.name}` lists all that is wrong.")
        store = session.create_store()
        with store.database.transaction():
            restoring = unpacked.whole and not as_history and not next(store.scan(), None)
            held, problems = _common_ground(source, store)
            added = _copy(source, store, held)
            runs = [run for run in added if source.runs.get(run)]
            if not restoring and (unlabelled := tuple(run for run in runs if not store.runs.is_imported(run))):
                Aggregate(store, NOTE, f"note-{secrets.token_hex(8)}").record(
                    BundleImported(by=session.actor(), runs=unlabelled)
                )
    if restoring:
        session.warn(f"{path.name} was restored as this store's own history, so its approvals open gates here")
    causes = [{"path": str(path), "cause": cause} for cause in problems]
    return {
        "kind": "backup" if restoring else "bundle",
        "name": path.name,
        "added": {"runs": len(runs)},
        "problems": causes,
    }


def _common_ground(source: Store, store: Store) -> tuple[dict[str, int], list[str]]:
    """For each aggregate that can be added to, the version that the store has of it."""
    held, problems = dict[str, int](), list[str]()
    for name in source.streams():
        ours, version = store.read(name), source.known_version(name)
        shared = min(version, len(ours))
        if shared and ours[shared - 1].hash != source.read(name, after=shared - 1)[0].hash:
            problems.append(f"{name} has another history in this store, which stands")
        elif ours and store.runs.get(name) and not store.runs.is_imported(name) and _goes_on(source, name, shared):
            problems.append(f"{name} is this store's own run, so what the bundle adds to it was left out")
        elif version > shared:
            held[name] = shared
    return held, problems


def _goes_on(source: Store, run: str, version: int) -> bool:
    """Return whether a run goes on with more than a recall or a mark, neither of which can open a gate."""
    return any(not isinstance(event, ApprovalRevoked | RunMarked) for event, _ in folded(source, run).history[version:])


def _copy(source: Store, store: Store, held: dict[str, int]) -> list[str]:
    new = (each for each in _records(source, None) if each.originator_version > held.get(each.originator_id, 2**31))
    while batch := list(islice(new, 500)):
        store.append(batch, set())
    for digest in source.blobs.all() if held else ():
        if not store.blobs.is_forgotten(digest):
            store.blobs.write(source.blobs.get(digest))
    for name in held:
        folded(store, name).write_rows()
    return list(held)
