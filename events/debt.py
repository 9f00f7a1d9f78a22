"""Events of a debt: a fix request that was deferred."""

from typing import Annotated

from pydantic import Field

from .base import Blob, Observation, Value


class Debt(Value):
    """The front matter of its file."""

    id: str
    fractal_path: str
    file_path: str
    created_at: str = ""
    review_branch: str = ""
    original_fix_id: str = ""
    severity: str = ""
    weight: int = 1
    touch_count: int = 0
    last_review_commit: str | None = None
    rule_violated: str = ""
    metric_value: str = ""


class DebtIssued(Observation):
    """A debt begins. With no `run` it was imported. `settled` are the commits that led to it, which are no touches."""

    project: str
    debt: Debt
    title: str
    text: Blob
    # None if it was imported from outside the project.
    file: Annotated[str, Field(pattern=r"^\.filid/(?i:debt)/[^/]+$")] | None
    branch: str | None
    run: str | None = None
    settled: tuple[str, ...] = ()


class DebtRead(Observation):
    """Its file held something that relook could not have written again."""

    debt: Debt
    text: Blob


class DebtTouched(Observation):
    """A reviewed commit changed the debt's module.

    `patch` identifies the commit through a rebase, and `authored` through an amendment.
    """

    commit: str
    patch: str
    authored: str


class DebtRepaid(Observation):
    """The debt is retired. With no `run`, a commit from elsewhere removed its file."""

    run: str | None
    branch: str | None
