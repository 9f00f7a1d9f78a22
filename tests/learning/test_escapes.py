"""An escape is a proposal, and counts only once the operator has confirmed it."""

from chunks import CHUNK, GOAL, approve, standing

SOUND = "def ttl(days):\n    return days * 86400\n"
BUGGY = SOUND + "\n\ndef is_expired(age, days):\n    return age < ttl(days)\n"
FIXED = BUGGY.replace("age <", "age >")
BUG = "The test for expiry is inverted"


def escapes_of(project, topic):
    [worth] = project.json("stats", topic, "--table", "worth")["tables"]
    return [row["escapes"]["hits"] for row in worth["rows"]]


def next_prompt(project):
    project.write({"src/invite.py": FIXED + "\n\nLIMIT = 5\n"})
    return project.json("review", "--dry-run")["tasks"][0]["prompt"]


def test_a_confirmed_escape_counts_against_those_who_passed_it_and_is_a_precedent(project, commit):
    commit("Start", {"src/invite.py": SOUND, f"{CHUNK}/GOAL.md": GOAL})
    project.script(baseline=approve())
    project.write({"src/other.py": "A = 1\n"})
    project.run("mark", project.json("chunk", "review", CHUNK, "--base", "HEAD")["run"], "good", code=0)
    commit("Add a constant", {})
    project.write({"src/invite.py": BUGGY})
    loop = project.review("--base", "HEAD")["run"]
    chunk = project.json("chunk", "review", CHUNK, "--base", "HEAD")["run"]
    bug = commit("Expire invites", {})
    fix = commit("Fix the expiry", {"src/invite.py": FIXED})
    project.review("--rev", fix)
    trust = standing(project)["lower_bound"]

    [escape] = project.json("escapes")
    assert (escape["introduced_by"][0], escape["run"], escape["suspects"][0]["runs"]) == (bug, loop, [loop, chunk])
    [item] = [each for each in project.json("inbox") if each["item"] == "escape"]
    assert "+    return age < ttl" in item["introduced_diff"] and "+    return age > ttl" in item["fix_diff"]
    assert f"relook confirm {fix[:12]}" in project.run("inbox").out
    assert "got past review" not in next_prompt(project)
    assert (standing(project)["lower_bound"], escapes_of(project, "personas")) == (trust, [0, 0, 0])

    assert "for the operator" in project.refused("confirm", fix, env={"RELOOK_RUN": "x"})
    for _ in range(2):
        project.run("confirm", fix[:7], "--reason", BUG, code=0)
    assert standing(project)["lower_bound"] < trust
    assert (escapes_of(project, "personas"), escapes_of(project, "models")) == ([1, 1, 1], [2])
    assert next_prompt(project).count(f"In src/invite.py: {BUG}") == 1
    assert all(each["item"] != "escape" for each in project.json("inbox"))

    assert f"relook mark {loop} good" in project.run("reject", fix, code=0).err
    assert BUG not in next_prompt(project)
    assert project.json("escapes")[0]["status"] == "rejected"


def test_a_pass_on_a_whole_branch_is_named_and_a_pass_on_a_later_change_is_not(project, commit):
    start = commit("Start", {"src/invite.py": SOUND})
    bug = commit("Expire invites", {"src/invite.py": BUGGY})
    commit("Add a limit", {"src/invite.py": BUGGY + "LIMIT = 5\n"})
    fix = commit("Fix the expiry", {"src/invite.py": FIXED + "LIMIT = 5\n"})
    project.review("--rev", "HEAD~1", "--base", bug)
    assert project.json("escapes")[0]["run"] is None
    whole = project.review("--rev", "HEAD~1", "--base", start)["run"]
    assert project.json("escapes")[0]["run"] == whole

    assert "does not come before the fix" in project.refused("confirm", fix, "--commit", fix)
    assert "there is no escape" in project.refused("confirm", bug)
    confirmed = project.json("confirm", fix, "--commit", start)
    assert (confirmed["introduced_by"], confirmed["marked"]) == ([start, bug, *confirmed["introduced_by"][2:]], [])
