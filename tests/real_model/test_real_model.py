"""Its reviews are poor. What is tested is that real, messy output neither crashes relook nor passes unread.

The `project` fixture also audits and replays each history.
"""

from harness import GO, PLAN, ROLLBACK, found


def outcomes(project, role):
    """How each of the model's calls ended. They are printed, since they vary with the machine."""
    sent = (event["data"] for event in project.events("TaskDispatched"))
    tasks = {each["task"] for each in sent if (each["cli"], each["role"]) == ("openai", role)}
    ended = [event["data"] for event in project.events("ReplyReceived", "TaskFailed") if event["data"]["task"] in tasks]
    assert ended and len(ended) == len(tasks)
    for each in ended:
        # Any other failure would mean that the model was never heard.
        assert each.get("failure") in (None, "cut_off"), each["detail"]
        assert each["usage"]["input_tokens"] > 0 and each["usage"]["output_tokens"] > 0
        text = project.run("show", "--blob", each.get("reply") or each["output"], code=0).out
        ending = each.get("failure") or each["problem"] or each["parsed"]
        print(f"\n{each['task']}: {each['usage']['output_tokens']} tokens: {ending}\n    {text[:300]!r}")
    return ended


def test_a_review_passes_only_on_replies_that_were_read(project, small_model):
    project.configure(default=small_model, concurrency=1)
    result = project.run("review", "plan.md", "--depth", "light", "--no-fix", "--json")
    last = {each["task"].split(".")[1]: each for each in outcomes(project, "review")}
    print(f"{result.json['outcome']}, exit {result.code}")
    if all(each.get("parsed") for each in last.values()):
        assert (result.json["outcome"], result.code) in (("passed", 0), ("changes_needed", 1), ("needs_operator", 3))
    else:
        assert (result.json["outcome"], result.code) == ("failed", 4)
    assert project.read("plan.md") == PLAN


def test_a_fix_that_cannot_be_read_changes_nothing(project, small_model):
    project.configure(overrides={"fixer": small_model})
    project.script(pm={"1": found(("H", ROLLBACK, "plan.md:4")), "2": GO})
    result = project.run("review", "plan.md", "--depth", "light", "--json")
    read = any(each.get("parsed") for each in outcomes(project, "fix"))
    print(f"{result.json['outcome']}, exit {result.code}")
    if not read:
        assert (result.json["outcome"], result.code, project.read("plan.md")) == ("failed", 4, PLAN)
    assert result.json["outcome"] != "passed" or project.read("plan.md") != PLAN
