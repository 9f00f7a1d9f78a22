"""What personas were not shown again, where they saw it, and what that saved."""

from .output import Json, counted, kilobytes

_MOST_NAMED = 3


def reuse_notes(run: Json) -> list[str]:
    if "reuse" not in run:
        return []
    causes: dict[str, set[str]] = {}
    for each in run["reuse"]["shown_again"]:
        causes.setdefault(each["cause"], set()).add(each["path"])
    again = [f"{_few(sorted(paths))} shown again: {cause}" for cause, paths in causes.items()]
    return [*([_reused(run)] if run["reuse"]["reused"] else []), *again]


def _reused(run: Json) -> str:
    reuse = run["reuse"]
    earlier = [each["run"] for each in reuse["reused"] if each["run"] != run.get("run")]
    sources = [f"{'runs' if earlier[1:] else 'run'} {_few(earlier)}"] if earlier else []
    sources += ["earlier iterations"] if len(earlier) < len(reuse["reused"]) else []
    files, carried = ({path for each in reuse["reused"] for path in each[key]} for key in ("files", "carried"))
    rebased = f" ({len(carried)} carried to a new base)" if carried else ""
    calls = f" and {counted(reuse['calls_saved'], 'call')}" if reuse["calls_saved"] else ""
    saved = kilobytes(reuse["bytes_saved"]) + calls
    return f"reused the review of {counted(len(files), 'file')}{rebased} from {' and '.join(sources)}, saving {saved}"


def _few(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")
