"""What a newcomer meets first: `relook` alone, `--help`, and the shell's completion."""

import re

from harness import ROLLBACK, Project, found


def offered(project, words):
    asked = {
        "_RELOOK_COMPLETE": "bash_complete",
        "COMP_WORDS": f"relook {words}",
        "COMP_CWORD": str(words.count(" ") + 1),
    }
    return project.run(env=asked, code=0).out.replace("plain,", "").split()


def test_relook_alone_says_where_the_change_stands(project):
    project.git("switch", "-qc", "work")
    assert "nothing has changed" in project.run(code=0).out
    project.write({"a.py": "a = 1\n"})
    assert re.search(r"(?s)a.py  not reviewed\n.*closed.*next: relook review", project.run(code=0).out)
    project.script(qa=found(("H", ROLLBACK, "a.py:1")))
    project.review("--no-fix", code=1)
    assert re.search(rf"(?s)QR-001 H a.py:1.*{ROLLBACK}.*closed", project.run(code=0).out)
    project.run("dismiss", "QR-001", "--reason", "No", code=0)
    project.script()
    project.review("--no-fix")
    text = project.run(code=0).out
    assert "open · 1 of 1" in text and "QR-001" not in text and "no config" not in text


def test_it_names_what_waits_and_a_missing_config(project):
    project.review("plan.md", "--budget", "calls=1", code=3)
    del project.env["RELOOK_CONFIG"]
    text = project.run(code=0).out
    assert "1 item in `relook inbox`" in text and "`relook init`" in text


def test_outside_git_it_gives_the_help_which_leads_with_daily_use(tmp_path):
    project = Project(tmp_path, git=False)
    assert re.findall(r"(?m)^  (\w+)  ", project.run(code=2).err)[:5] == ["review", "issues", "dismiss", "gate", "why"]
    assert not any(project.root.iterdir())


def test_commands_runs_and_issues_complete(project):
    assert offered(project, "chunk re") == ["review"] and offered(project, "show ") == ["last"]
    project.script(pm=found(("H", ROLLBACK, "plan.md:4")))
    run = project.review("plan.md", "--no-fix", code=1)["run"]
    for command in ("show", "resume", "undo", "mark", "export", "replay"):
        assert offered(project, f"{command} {run[:2]}") == [run]
    assert offered(project, "dismiss pr") == offered(project, "issues ") == ["PR-001"]
    assert offered(project, "--store plan.md show ") == []
