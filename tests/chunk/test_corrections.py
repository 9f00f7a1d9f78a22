"""Taking a mark back, and marks on decisions that another tool made."""

import pytest
from chunks import BASELINE, LOG, marked_log, standing
from consoles import decision_files
from harness import Project

METADATA = f"{BASELINE}/METADATA.yaml"


def waiting(project):
    return {item["chunk"]: item["id"] for item in project.json("inbox") if item["item"] == "decision"}


def test_correcting_bad_marks_gives_back_only_what_each_cost(project):
    project.write({LOG: marked_log(98), METADATA: "trust_level: full\n", **decision_files(2)})
    first, second = waiting(project).values()
    (move,) = project.json("mark", first, "bad")["moves"]
    assert (move["decision"], move["rule"]) == (first, "a bad mark on an approval costs one level")
    assert f"costs one level: chunk000, decision {second}" in project.run("mark", second, "bad", code=0).out
    assert project.json("mark", first, "good")["reviewer"]["trust_level"] == "delegation"
    assert standing(project)["next"]["good_marks_needed"] == 19
    assert project.json("mark", second, "--clear")["reviewer"]["trust_level"] == "full"
    assert project.read(METADATA).startswith("trust_level: full\n") and "probation: 0" in project.read(METADATA)
    assert [*waiting(project).values()] == [second]


@pytest.mark.parametrize("layout", ["log", "files"])
def test_a_mark_that_was_taken_back_is_gone_for_a_teammate_too(project, layout):
    project.commit({LOG: marked_log(1).replace("[x]", "[ ]")} if layout == "log" else decision_files(1))
    (name,) = waiting(project).values()
    version = project.json("mark", name, "good", "--feedback", "Sound")["version"]
    project.commit()
    teammate = project.clone()
    assert standing(teammate)["marks"]["good"] == 1
    assert project.json("mark", name, "good", "--clear", "--if-version", version)["feedback"] == ""
    assert "it is now marked good" in project.refused("mark", name, "bad", "--if-version", version)
    project.json("mark", name, "--clear")
    project.commit()
    teammate.git("checkout", "-q", ".")
    teammate.git("pull", "-q")
    assert (standing(teammate)["marked"], [*waiting(teammate).values()]) == ([], [name])


def test_a_new_mark_on_an_undated_decision_moves_trust_whatever_its_name(project):
    files = decision_files(102)
    project.write({name: text if "000" in name else text.replace("null", "good") for name, text in files.items()})
    before = standing(project)["lower_bound"]
    after = project.json("mark", waiting(project)["chunk000"], "bad")["reviewer"]["lower_bound"]
    assert (before, after, standing(project)["counted"]) == (0.963, 0.9455, {"good": 99, "bad": 1})


def test_a_mark_that_no_file_holds_comes_with_a_warning_whose_way_out_works(project, tmp_path):
    elsewhere = Project(tmp_path / "elsewhere", git=False)
    elsewhere.write(decision_files(1))
    project.json("import", elsewhere.root / BASELINE)
    (item,) = project.json("inbox")
    assert "`part_0.py` has a test" in project.run("show", "--blob", item["text"], code=0).out
    assert "a clone will lack its mark" in project.run("mark", item["id"], "good", code=0).err
    project.write(decision_files(1))
    assert project.run("mark", item["id"], "good", code=0).err == ""
    project.commit()
    assert standing(project.clone())["marks"]["good"] == 1
