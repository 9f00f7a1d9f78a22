from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from relook.engine.checks.catalog import CHECKS, CheckError, inspect

# The first two roles of each type are its light ones.
ROLES = {
    "planreview": ("pm", "critical", "risk", "value"),
    "tasksreview": ("techlead", "senior", "devops", "junior"),
    "architecturereview": ("architect", "security", "performance", "sre"),
    "qualityreview": ("qa", "security", "testdesign", "code"),
    "phasereview": ("qa", "docs", "regression", "ux"),
}


@pytest.mark.parametrize("review_type", ROLES)
def test_a_type_runs_each_check_once_and_light_depth_misses_no_blocker(review_type, review, noise, tmp_path):
    files = {
        "a.py": "import os\nprint(missing)\ndef f(x):\n" + "    if x: print(x)\n" * 15,
        "b.ts": "import './c'",
        "c.ts": "import './b'",
        "tasks.md": "[a](gone.md) [b](#nowhere)\n\nOwner: TBD\n\n- [ ] T1 One\n- [ ] T1 Two\n",
        "deploy.sh": f"login ghp_{noise(36)}\n",
    }
    everything = review(files)
    assert {report.key.split(":")[0] for report in everything} == {check.name for check in CHECKS}

    personas = [f"{review_type}-{role}" for role in ROLES[review_type]]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda persona: inspect(persona, tmp_path, list(files)), personas))

    assert Counter(report for result in results for report in result.reports) == Counter(everything)
    assert all(result.reports for result in results)
    assert {report.severity for result in results[2:] for report in result.reports} <= {"M", "L"}


def test_examined_counts_only_the_files_that_a_check_looked_at(review, tmp_path):
    review({"a.py": "", "b.txt": ""})
    examined = inspect("everything", tmp_path, ["a.py", "b.txt"]).examined
    assert (examined["defects"], examined["secrets"], examined["links"]) == (1, 2, 0)


def test_keys_survive_moved_lines_and_tell_findings_apart(review):
    code, document = "print(a)\nprint(a)\nprint(b)\n", "Owner: TBD\n\n[x](x.md)\n\n- [ ] T1 A\n- [ ] T1 B\n"
    before = review({"a.py": code, "b.py": code, "tasks.md": document})
    after = review({"a.py": "x = 1\n\n" + code, "b.py": code, "tasks.md": "# Title\n\n" + document})
    assert [report.key for report in before] == [report.key for report in after]
    assert len({report.key for report in before}) == 9


def test_many_advisories_fold_into_one_report_with_a_steady_key(review):
    [five] = review({"a.py": "import os\nimport re\nimport sys\nimport io\nimport abc\n"})
    [four] = review({"a.py": "import re\nimport sys\nimport io\nimport abc\n"})
    assert "4 more" in five.description
    assert five.key == four.key


def test_a_file_that_cannot_be_read_is_an_error(tmp_path):
    with pytest.raises(CheckError, match=r"Cannot read gone\.py"):
        inspect("everything", tmp_path, ["gone.py"])
