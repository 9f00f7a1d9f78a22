"""Links that a change breaks in documents which it does not touch."""

import pytest


@pytest.mark.parametrize("subject", [(), ("--rev", "HEAD")])
@pytest.mark.parametrize("move", [("rm", "docs/my guide.md"), ("mv", "docs/my guide.md", "docs/manual.md")])
def test_removing_a_links_target_blocks_until_the_link_is_mended(project, move, subject):
    project.configure(default={"cli": "checks"})
    index = "[old](lost.md)\n\n[guide](docs/my%20guide.md)\n"
    project.commit({"index.md": index, "docs/my guide.md": "# Guide\n", "other.md": "[no](my%20guide.md)\n"})
    project.git("switch", "-qc", "work")
    project.git(*move)
    project.commit()
    run = project.review("--no-fix", *subject, code=1)
    assert [(issue["severity"], issue["location"]) for issue in run["issues"]] == [("H", "index.md:3")]
    project.run("gate", *subject, code=1)
    project.commit({"index.md": "[old](lost.md)\n"})
    project.review("--no-fix", *subject)
    project.run("gate", *subject, code=0)
