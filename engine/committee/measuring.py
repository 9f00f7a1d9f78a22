"""Capturing a change and having it analysed, for phases A to C and for a revalidation."""

from ...events import committee as ev
from ...events.agents import AgentChoice
from ...events.files import Skipped
from ...events.policy import CommitteePolicy
from ..analysis.change import Examination, examine_change
from ..core.session import Session
from ..runner.prompt_content import prompt_capacity, split
from ..support.text import storable
from ..workspace.change import changed_paths
from ..workspace.content import read_content


def capture(session: Session, policy: CommitteePolicy, staff: dict[str, AgentChoice]) -> ev.ChangeCaptured:
    workspace, blobs = session.workspace, session.store.blobs
    reading, room = (
        read_content(workspace, blobs, changed_paths(workspace, policy.base)),
        prompt_capacity(staff.values()),
    )
    parts = split(workspace, blobs, reading.content, policy.base, room) if room else ()
    return ev.ChangeCaptured(content=reading.content, skipped=tuple(reading.skipped), parts=parts)


def paths_of(captured: ev.ChangeCaptured) -> list[str]:
    return [*captured.content, *(file.path for file in captured.skipped if file.digest)]


def examine(session: Session, policy: CommitteePolicy, captured: ev.ChangeCaptured) -> Examination:
    return examine_change(session.workspace, policy.base.commit, paths_of(captured), policy.conventions)


def analysis_of(examination: Examination) -> ev.Analysis:
    return ev.Analysis(
        checks=examination.checks,
        findings=examination.findings,
        skipped=tuple(Skipped(path=storable(path), reason=reason) for path, reason in examination.skipped),
    )
