"""One method for each command. Each loads only what it needs, since start-up is the cost that users feel."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, cast

from .core.session import Json, Listener, Session
from .support.errors import RelookError

if TYPE_CHECKING:
    from .core.aggregate import Aggregate
    from .runner.worker import Worker
    from .store.store import Store

T = TypeVar("T")


class Relook:
    """relook in one project. Results are the plain data that the command of the same name prints with `--json`.

    `run` is an ID, a unique prefix of one, or "last". Bad input raises RelookError.
    """

    def __init__(
        self,
        path: str | Path = ".",
        *,
        store: str | Path | None = None,
        config: str | Path | None = None,
        policy_from: str | None = None,
        on_progress: Listener | None = None,
        via: str = "python",
    ) -> None:
        self._session = Session(
            Path(path),
            str(store or "") or None,
            str(config or "") or None,
            policy_from,
            on_progress,
            via,
            _rebuild_views,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def init(self, *, cli: str | None = None, model: str | None = None, host: str | None = None) -> Json:
        from .setup.configuring import init

        return init(self._session, cli, model, host)

    def doctor(self) -> Json:
        from .setup.doctor import doctor

        return doctor(self._session)

    def config(self) -> Json:
        from .setup.configuring import describe

        return describe(self._session)

    def allow(self) -> Json:
        from .setup.configuring import allow

        return allow(self._session)

    def review(
        self,
        targets: Sequence[str | Path] = (),
        *,
        type: str | None = None,
        depth: str | None = None,
        base: str | None = None,
        fix: bool = True,
        gates: bool = True,
        budget: Mapping[str, float] | None = None,
        dry_run: bool = False,
    ) -> Json:
        from .loop import commands
        from .loop.planning import request_for

        request = request_for(self._session, _many(targets), type, depth, base, fix, gates, budget)
        return (commands.dry_run if dry_run else commands.review)(self._session, request)

    def start(
        self,
        targets: Sequence[str | Path] = (),
        *,
        runtime: str | None = None,
        type: str | None = None,
        depth: str | None = None,
        base: str | None = None,
        fix: bool = True,
        gates: bool = True,
        budget: Mapping[str, float] | None = None,
    ) -> Json:
        from .loop.commands import review
        from .loop.planning import request_for
        from .runner.agent_access import host_for

        session = self._session
        return review(
            session, request_for(session, _many(targets), type, depth, base, fix, gates, budget, host_for(runtime))
        )

    def next(self, run: str) -> Json:
        from .runner.steps import next_step

        return next_step(self._worker(run))

    def submit(self, run: str, task: str, reply: str | bytes) -> Json:
        from .runner.steps import submit
        from .support.text import decode

        return submit(self._worker(run), task, reply if isinstance(reply, str) else decode(reply) or "")

    def answer(self, run: str, agent: Callable[[Json], str]) -> Json:
        """Takes a started run to its outcome, with `agent` giving the reply to each task of `next`."""
        while (step := self.next(run))["tasks"]:
            self.submit(step["run"], step["tasks"][0]["task"], agent(step["tasks"][0]))
        return self.show(step["run"])

    def gate(self, *, base: str | None = None, strict: bool = False) -> Json:
        from .history.gate import gate

        return gate(self._session, base, strict)

    def resume(self, run: str) -> Json:
        from .runner.lifecycle import resume

        worker = self._worker(run)
        return resume(worker, worker.state.host)

    def resolve(
        self, run: str, action: Literal["continue", "accept", "abort"], *, more: int = 1, reason: str = ""
    ) -> Json:
        from .runner.lifecycle import resolve

        if action not in ("continue", "accept", "abort") or more < 1:
            raise RelookError("usage", "resolve with continue (by 1 or more), accept or abort.")
        return resolve(self._worker(run), action, more, reason)

    def dismiss(self, issue: str, *, reason: str, folder: str | None = None) -> Json:
        from .loop.commands import dismiss

        return dismiss(self._session, issue, folder, reason)

    def undo(self, run: str, *, everything: bool = False) -> Json:
        from .runner.undo import undo

        return undo(self._worker(run), everything)

    def chunk_review(
        self,
        chunk: str | Path,
        *,
        reviewer: str | None = None,
        mode: Literal["final", "incremental"] = "final",
        questions: Sequence[str] = (),
        budget: Mapping[str, float] | None = None,
        base: str | None = None,
        step: bool = False,
        runtime: str | None = None,
    ) -> Json:
        """With `step` or a `runtime`, it returns at once, and `next` and `submit` go on."""
        from .chunk.commands import review

        return review(
            self._session,
            chunk,
            reviewer,
            mode,
            _many(questions),
            base,
            _host(step, runtime),
            self._session.config.budget(budget),
        )

    def chunk_gate(self, chunk: str | Path) -> Json:
        from .chunk.commands import gate

        return gate(self._session, chunk)

    def reviewer_list(self) -> list[Json]:
        from .history.inbox import inbox_summary

        return inbox_summary(self._session, {})["reviewers"]

    def reviewer_show(self, name: str = "baseline") -> Json:
        from .reviewers.commands import show

        return show(self._session, name)

    def reviewer_create(self, name: str, *, parent: str = "baseline", examples: Sequence[str] = ()) -> Json:
        from .reviewers.commands import fork

        return fork(self._session, parent, name, _many(examples))

    def reviewer_promote(self, name: str, *, force: bool = False, reason: str = "") -> Json:
        from .reviewers.commands import promote

        return promote(self._session, name, force, reason)

    def mark(self, decision: str, mark: Literal["good", "bad"] | None, *, feedback: str = "") -> Json:
        from .history.marking import mark as give

        return give(self._session, decision, mark, feedback)

    def inbox(self) -> list[Json]:
        from .history.inbox import inbox_summary

        return inbox_summary(self._session, {})["inbox"]

    def committee_review(
        self,
        *,
        scope: Literal["branch", "pr", "commit"] = "branch",
        base: str | None = None,
        force: bool = False,
        structure_check: bool = True,
        pr: int | None = None,
        budget: Mapping[str, float] | None = None,
        step: bool = False,
        runtime: str | None = None,
    ) -> Json:
        from .committee.commands import review

        return review(
            self._session,
            scope,
            base,
            force,
            structure_check,
            _host(step, runtime),
            pr,
            self._session.config.budget(budget),
        )

    def committee_resolve(self, *, accept: Sequence[str] = (), defer: Mapping[str, str] | None = None) -> Json:
        """`accept` holds IDs, or "all" for the rest. `defer` gives a justification by ID."""
        from .committee.commands import resolve

        return resolve(self._session, _many(accept), defer or {})

    def committee_revalidate(self, *, step: bool = False, runtime: str | None = None) -> Json:
        from .committee.commands import revalidate

        return revalidate(self._session, _host(step, runtime))

    def debt_list(self, *, everything: bool = False) -> Json:
        from .debts.commands import list_debts

        return list_debts(self._session, everything)

    def debt_show(self, debt: str) -> Json:
        from .debts.commands import show_debt

        return show_debt(self._session, debt)

    def import_(self, paths: Sequence[str | Path], *, as_history: bool = False) -> Json:
        from .history.importing import import_paths

        return import_paths(self._session, _many(paths), as_history)

    def runs(self, *, limit: int | None = None) -> list[Json]:
        return self._session.store.runs.page(limit=limit)

    def show(self, run: str, *, at: int | str | None = None, prompts: bool = False, patches: bool = False) -> Json:
        from .history.reading import at_rest

        plain = at is None and not prompts and not patches
        if plain and (shown := at_rest(self._session.store, self._session.find_run(run))):
            return shown
        from .history.showing import show

        return show(self._run(run), at, prompts, patches)

    def timeline(self, run: str) -> list[Json]:
        from .history.showing import timeline

        return timeline(self._run(run))

    def why(self, subject: str) -> Json:
        """`subject` is PATH, PATH:LINE or a commit."""
        from .history.why import why

        return why(self._session, subject)

    def recall(
        self,
        *,
        reviewer: str | None = None,
        model: str | None = None,
        prompt: str | None = None,
        since: str | None = None,
        revoke: bool = False,
        reason: str = "",
    ) -> Json:
        from .history.evidence import recall

        return recall(self._session, reviewer, model, prompt, since, revoke, reason)

    def forget(self, hashes: Sequence[str] = (), *, containing: str | None = None, reason: str = "") -> Json:
        from .history.forgetting import forget

        return forget(self._session, _many(hashes), containing, reason)

    def export(self, runs: Sequence[str], file: str | Path, *, everything: bool = False) -> Json:
        from .history.bundles import export

        return export(self._session, _many(runs), everything, file)

    def analyze(
        self, tool: str, action: str | None = None, paths: Sequence[str | Path] = (), *, base: str | None = None
    ) -> Json:
        from .tools.catalog import analyze

        return analyze(self._session, tool, action, _many(paths), base)

    def blob(self, digest: str) -> bytes:
        blobs = self._session.store.blobs
        return blobs.get(blobs.resolve(digest))

    def events(
        self,
        run: str | None = None,
        *,
        types: Sequence[str] = (),
        since: str | None = None,
        after: int = 0,
        follow: bool = False,
    ) -> Iterator[Json]:
        from .history.reading import events

        return events(self._session, run, _many(types), since, after, follow)

    def log(self, run: str, *, window: bool = False) -> Json:
        from .history.showing import log

        return log(self._session, self._run(run), window)

    def replay(self, run: str | None = None, *, set: Mapping[str, object] | None = None) -> Json:
        from .history.replay import replay

        return replay(self._session.store, None if run is None else self._session.find_run(run), set)

    def stats(
        self,
        topic: str = "overview",
        *,
        since: str | None = None,
        until: str | None = None,
        project: str | None = None,
        type: str | None = None,
        reviewer: str | None = None,
    ) -> Json:
        """Tables with typed columns, in one shape for every topic: see docs/analytics.md."""
        from .analytics.topics import stats

        return stats(self._session, topic, since, until, project, type, reviewer)

    def sql(self, query: str, *, limit: int = 10_000, timeout: float = 30) -> Json:
        """One read-only query over the views: {columns, rows, truncated}."""
        from .analytics.querying import run_query

        return run_query(self._session.store.database, query, limit, timeout)

    def export_views(self, format: str, folder: str | Path) -> Json:
        """Writes each view as csv, jsonl or parquet: {format, files: [{view, path, rows}]}."""
        from .analytics.exporting import export_views

        return export_views(self._session.store.database, format, self._session.workspace.cwd / folder)

    def audit(self, bundle: str | Path | None = None, *, head: str | None = None) -> Json:
        from .history.audit import audit
        from .history.bundles import audit_bundle

        return audit(self._session.store, head) if bundle is None else audit_bundle(self._session.cwd / bundle, head)

    def rebuild(self) -> Json:
        from .history.rebuild import rebuild

        return rebuild(self._session)

    def _run(self, run: str) -> "Aggregate[Any]":
        from .registry import load_run

        return load_run(self._session.store, self._session.find_run(run))

    def _worker(self, run: str) -> "Worker[Any]":
        from .registry import own_run, worker_for

        return worker_for(self._session, own_run(self._session.store, self._session.find_run(run)))


def _rebuild_views(store: "Store") -> None:
    from .history.rebuild import rebuild_views

    rebuild_views(store)


def _host(step: bool, runtime: str | None) -> str | None:
    from .runner.agent_access import host_for

    return host_for(runtime) if step or runtime else None


def _many(given: Sequence[T]) -> Sequence[T]:
    """One name in the place of a list of them."""
    return cast("list[T]", [given]) if isinstance(given, str | Path) else given
