"""Field fault 6: content that is too large for a prompt is split or refused, never cut."""

import re

from harness import GO, ROLLBACK, found

FILES = {
    f"src/m{n}.py": "".join(f"value_{n}_{line} = {line}\n" for line in range(40 + 200 * (n == 3))) for n in range(6)
}


def small_context(project):
    project.configure(default={**project.agent, "context_tokens": 2000})


def test_every_line_reaches_every_persona_once_and_the_record_shows_it(project):
    small_context(project)
    project.commit(FILES)
    run = project.review("--depth", "light")
    everything = sorted(re.findall(r"value_\d+_\d+", "".join(FILES.values())))
    for role in ("qa", "security"):
        assert sorted(re.findall(r"value_\d+_\d+", "".join(call.prompt for call in project.calls(role)))) == everything
    assert all(len(call.prompt) < 2000 * 3.3 for call in project.calls())
    assert len(run["parts"]) == len(project.calls("qa")) > 2
    shown = [
        (span["path"], n) for part in run["parts"] for span in part for n in range(span["first"], span["last"] + 1)
    ]
    assert shown == [(path, n + 1) for path, text in FILES.items() for n in range(text.count("\n"))]


def test_a_persona_that_fails_on_one_part_has_not_answered(project):
    project.configure(default={**project.agent, "context_tokens": 2000}, concurrency=1)
    project.commit(FILES)
    project.script(qa=[GO, {"exit": 1}, {"exit": 1}, GO])
    project.review("--depth", "light", code=4)
    project.script(qa=found(("M", ROLLBACK)))
    project.run("resume", "last", code=0)
    assert len(project.calls()) == 1


def test_one_long_line_is_split_too_and_too_many_parts_are_refused(project):
    small_context(project)
    project.write({"a.js": "§" * 7000 + "\n", "b.js": "x\n" * 200_000})
    project.review("a.js", "--depth", "light")
    assert sum(call.prompt.count("§") for call in project.calls("qa")) == 7000
    assert "Name a smaller target" in project.refused("review", "b.js")
