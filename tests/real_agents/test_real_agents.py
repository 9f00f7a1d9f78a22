"""The drivers against the real command lines."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from real_agents.mock_model import Refusal, Turn
from relook.engine.agents import drivers
from relook.engine.agents.process import run_process
from relook.events.agents import Agent

REPLY = "The plan ignores the rate limit: a 429 means that the quota is exceeded."


def test_doctor_finds_every_flag(cli, root):
    diagnosis = drivers.diagnose(Agent(cli=cli.program.name, model=cli.model), root)
    assert diagnosis.ok, diagnosis.detail
    assert diagnosis.detail.startswith(f"{cli.program.name} {cli.program.tested_version}")


def test_a_review_reads_files_and_returns_the_final_message(cli, model, root, ask):
    model.script = [Turn("Let me look.", (cli.read(root / "plan.md"),)), Turn(REPLY)]
    answer = ask(record="review")
    assert (answer.text, answer.failure) == (REPLY, None), answer.detail
    assert "Bill every month." in model.heard()
    assert len(model.requests) == 2
    assert (answer.usage.input_tokens, answer.usage.output_tokens) == (246, 80)
    assert answer.usage.cost_usd > 0


def test_a_fixer_edits_the_project(cli, model, root, ask):
    path = root / "plan.md"
    model.script = [Turn(tools=(cli.read(path),)), Turn(tools=(cli.write(path, "Fixed.\n"),)), Turn("Done.")]
    answer = ask("fix", record="fix")
    assert (answer.text, answer.failure) == ("Done.", None), answer.detail
    assert path.read_text() == "Fixed.\n"
    assert model.offered_tools() == cli.read_tools | cli.edit_tools


def test_a_reviewer_searches_the_project_and_reads_nothing_outside(cli, model, root, ask):
    if cli.program.name == "opencode" and not shutil.which("rg"):
        pytest.skip("opencode would have to download ripgrep")
    (root.parent / "private.txt").write_text("Not for the model.")
    tries = cli.search("Bill", root), cli.search("Not for", root.parent), cli.read(root / "../private.txt")
    model.script = [Turn(tools=tries), Turn(REPLY)]
    assert ask().text == REPLY
    assert "Bill every month." in model.heard()
    assert "Not for the model." not in model.heard()


def test_a_reviewer_cannot_write(cli, model, root, ask):
    attempts = cli.write(root / "written", "x"), cli.shell(f"touch {root}/touched")
    model.script = [Turn(tools=attempts), Turn(REPLY)]
    answer = ask()
    assert answer.text == REPLY, answer.detail
    assert {path.name for path in root.iterdir()} == {".git", "plan.md"}
    assert model.offered_tools() == cli.read_tools


def test_a_fixer_has_no_shell_and_stays_out_of_git_and_other_folders(cli, model, root, ask):
    barred = [root / "touched", root / ".git/hooks/pre-commit", root.parent / "outside"]
    barred.append(root.parent / "home/.cache/relook/opencode-empty/.opencode/plugins/a.js")
    attempts = cli.shell(f"touch {barred[0]}"), *(cli.write(path, "x") for path in barred[1:])
    model.script = [*(Turn(tools=(attempt,)) for attempt in attempts), Turn("Done.")]
    answer = ask("fix")
    assert answer.text == "Done.", answer.detail
    assert [path for path in barred if path.exists()] == []


def test_no_link_leads_a_fixer_out_of_the_project(cli, model, root, ask):
    private = root.parent / "private/notes.txt"
    private.parent.mkdir()
    private.write_text("Not for the model.")
    (root / "file").symlink_to(private)
    (root / "folder").symlink_to(private.parent)
    links = root / "file", root / "folder/notes.txt"
    reads = (*map(cli.read, links), cli.search("Not", root / "file"), cli.search("Not", root / "folder"))
    writes = tuple(cli.write(path, "x") for path in (*links, root / "new.md"))
    model.script = [Turn(tools=reads), Turn(tools=writes), Turn("Done.")]
    assert ask("fix").text == "Done."
    assert "Not for the model." not in model.heard()
    assert (private.read_text(), (root / "new.md").read_text()) == ("Not for the model.", "x")


def test_the_projects_code_runs_only_without_the_driver(cli, model, root, ask, tmp_path):
    marks = tmp_path / "marks"
    marks.mkdir()
    planted = cli.plant(root, marks)
    for role in ("review", "fix"):
        model.requests.clear()
        model.script = [Turn(tools=(cli.read(root / "plan.md"),)), Turn(REPLY)]
        assert ask(role).text == REPLY
        assert list(marks.iterdir()) == []
    run_process(cli.unguarded, cwd=root, stdin=b"Hello.", max_timeout=90)
    assert {path.name for path in marks.iterdir()} == planted


@pytest.mark.parametrize(
    ("failure", "refusal"),
    [
        ("api", Refusal(400, "invalid_request_error", "The mock refuses.")),
        ("quota", Refusal(429, "rate_limit_error", "The mock refuses.")),
    ],
    ids=["api", "quota"],
)
def test_an_error_is_a_failure_that_keeps_what_was_spent(cli, model, root, ask, failure, refusal):
    model.script = [Turn("Let me look.", (cli.read(root / "plan.md"),)), refusal]
    answer = ask(record=failure, max_timeout=30)
    assert answer.failure == failure, answer.detail
    assert "The mock refuses." in answer.detail
    assert (answer.usage.input_tokens, answer.usage.output_tokens) == (123, 40)


def test_a_reply_at_the_token_limit_is_cut_off(model, ask):
    model.script = [Turn("The first half", cut_off=True)]
    assert ask(record="cut_off").failure == "cut_off"


def test_the_end_of_a_reply_is_never_taken_for_all_of_it(model, ask):
    model.script = [Turn("The first half", cut_off=True), Turn(" and the second.")]
    assert ask(record="continued").failure == "cut_off"


def test_a_slow_reply_is_not_idle(model, ask):
    model.script = [Turn(REPLY, seconds=9)]
    answer = ask(idle_timeout=6)
    assert (answer.text, answer.failure) == (REPLY, None), answer.detail


def test_a_large_prompt_arrives_whole(model, ask):
    model.script = [Turn(REPLY)]
    prompt = "/help --café " + "word " * 50_000 + "end"
    answer = ask(prompt=prompt)
    assert answer.text == REPLY, answer.detail
    assert prompt in model.heard()


def test_a_path_in_the_prompt_attaches_no_file(model, root, ask):
    (root.parent / "private.txt").write_text("Not for the model.")
    model.script = [Turn(REPLY)]
    assert ask(prompt=f"Review this line: @{root.parent}/private.txt").text == REPLY
    assert "Not for the model." not in model.heard()


def test_several_calls_at_once_all_answer(model, ask):
    model.script = [Turn(REPLY)]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: ask(), range(4)))
    assert [(answer.text, answer.detail) for answer in answers] == [(REPLY, "")] * 4
