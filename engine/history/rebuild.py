"""Writing every projection again from the events."""

from ...projections.state.run import Json
from ..chunk.commands import write_feedback
from ..committee.commands import write_files
from ..core.session import Session
from ..loop.folder import Folder
from ..reviewers.repository import ReviewerRepository
from ..store.records import BrokenRecord
from ..store.store import Store
from ..support.errors import RelookError
from .streams import folded


def rebuild_views(store: Store) -> int:
    """All or nothing, so that a damaged history never loses the read model that shows the damage."""
    with store.database.transaction():
        streams = store.streams()
        store.database.reset_views()
        try:
            for stream in streams:
                folded(store, stream).write_rows(held={})
        except BrokenRecord as error:
            raise error.for_the_user() from error
    return len(streams)


def rebuild(session: Session) -> Json:
    store = session.store
    if not store.database.exists:
        raise RelookError("no_store", f"there is no store at {store.database.name} to rebuild from. Check --store.")
    aggregates, project = rebuild_views(store), session.project
    sql = "SELECT folder FROM loops WHERE project = ? UNION SELECT home FROM issues WHERE project = ? ORDER BY 1"
    written: list[str] = []
    for (path,) in store.database.query(sql, project, project):
        # A folder that the user has deleted is not brought back for the sake of its log.
        if (session.workspace.root / path).is_dir():
            folder = Folder(session, project, path)
            written += [folder.log] if folder.write_log() else []
            written += folder.restore_set_aside()
    for (name,) in store.database.query("SELECT name FROM reviewers WHERE project = ? ORDER BY name", project):
        repository = ReviewerRepository(session, name)
        # One that was only imported from elsewhere has no files here.
        if repository.state.files or not all(each.entry.imported for each in repository.state.decisions.values()):
            repository.read()
            written += repository.write(restore=True)
    written += [*write_feedback(session), *write_files(session)]
    return {"aggregates": aggregates, "written": written}
