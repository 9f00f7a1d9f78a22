"""One use of relook: where it runs, its store and its config, each opened when first needed."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from ..store import schema
from ..store.store import Store
from ..support.errors import RelookError
from ..support.jsonc import without_comments
from ..support.text import decode
from ..workspace.records import ignore_records
from ..workspace.workspace import LARGEST_CONFIG, Workspace

if TYPE_CHECKING:
    from ...events.policy import Base
    from ...events.run import Actor
    from ..workspace.config import Config

Json = dict[str, Any]
Listener = Callable[[Json], None]
# The `via` of a review that a git hook queued.
BACKGROUND = "git hook"


class Trust(Protocol):
    """Which runs count, as one commit sees them. See history/trust.py."""

    @property
    def doubt(self) -> Callable[[str], str | None]: ...
    @property
    def is_revoked(self) -> Callable[[str], bool]: ...


class Session:
    def __init__(
        self,
        cwd: Path,
        store: str | None,
        config: str | None,
        policy_from: str | None,
        listener: Listener | None,
        via: str,
        rebuild_views: Callable[[Store], object],
        trust_at: Callable[["Session", "Base | None"], Trust],
    ) -> None:
        self._rebuild_views, self._trust_at = rebuild_views, trust_at
        self.cwd, self.store_name, self._via = cwd, store or os.environ.get("RELOOK_STORE"), via
        self.config_name = config or os.environ.get("RELOOK_CONFIG")
        self.policy_from = policy_from
        self.tell: Listener = listener or (lambda _: None)
        self._store: Store | None = None

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.cwd, self.store_name)

    @cached_property
    def config(self) -> "Config":
        from ..workspace.config import Config

        return Config.load(self.workspace, self.config_name, self.policy_from)

    def use_config(self, name: str | None, policy_from: str | None = None) -> None:
        self.config_name, self.policy_from = name, policy_from
        for cached in ("config", "_unchecked_settings"):
            self.__dict__.pop(cached, None)

    def trust(self, base: "Base | None" = None) -> Trust:
        """With no base, it is that of a plain review. The answers are kept, so ask again for each decision."""
        return self._trust_at(self, base)

    @property
    def has_local_records(self) -> bool:
        return (self.config.settings.records if self.policy_from else self._at_a_glance("records")) == "local"

    @property
    def store(self) -> Store:
        return self._store or self._open(create=False)

    def create_store(self) -> Store:
        if not self.store.database.exists:
            staged = self.store.blobs
            self.close()
            self._open(create=True).blobs.adopt(staged)
        self.workspace.project(remember=True)
        if self.has_local_records:
            ignore_records(self.workspace)
        return self.store

    def _open(self, create: bool) -> Store:
        self._store = Store(self.workspace.store, create)
        if self._store.database.setting("views") != schema.VIEWS_VERSION:
            self.warn("the read model is from another version of relook, and is being rebuilt from the events")
            self._rebuild_views(self._store)
        return self._store

    def close(self) -> None:
        if self._store:
            self._store.database.close()
            self._store = None

    @property
    def project(self) -> str:
        has_config = self.config_name or self.policy_from or self.workspace.config_file(None).exists()
        return (self.config.settings.project if has_config else None) or self._detected_project

    @cached_property
    def _detected_project(self) -> str:
        return self.workspace.project(remember=False)

    def find_run(self, name: str) -> str:
        """Return the ID of the run that the user names, even if the config is broken."""
        try:
            project = "" if name != "last" else self.project if self.policy_from else self._project_at_a_glance()
        except RelookError:
            project = self._detected_project
        return self.store.runs.named(name, project)

    def _project_at_a_glance(self) -> str:
        return self._at_a_glance("project") or self._detected_project

    def _at_a_glance(self, name: str) -> str | None:
        value = self._unchecked_settings.get(name)
        return value if isinstance(value, str) else None

    @cached_property
    def _unchecked_settings(self) -> Json:
        """Checking the whole config would import pydantic, which doubles the time of a command that only reads."""
        path = self.workspace.config_file(self.config_name)
        with suppress(OSError, ValueError, AttributeError, RecursionError), path.open("rb") as file:
            settings = json.loads(without_comments(decode(file.read(LARGEST_CONFIG)) or ""))
            return {key.lower(): each for key, each in settings.items()} | settings
        return {}

    def actor(self) -> "Actor":
        from ...events.run import Actor

        name, host = self.workspace.user()
        return Actor(name=name, host=host, via=self._via)

    def operator(self, verb: str) -> "Actor":
        if os.environ.get("RELOOK_RUN"):
            message = f"`{verb}` is for the operator, and this is an agent's process (RELOOK_RUN is set). Ask a person."
            raise RelookError("operator_only", message)
        return self.actor()

    def warn(self, text: str) -> None:
        self.tell({"kind": "warning", "text": text})
