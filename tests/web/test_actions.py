"""An action applies only to what was on the screen, however slow the server is."""

import re
from contextlib import contextmanager

from chunks import BASELINE, LOG, marked_log, standing
from consoles import confirm, decision_files, escalated_run, serving, visit
from harness import found
from playwright.sync_api import expect


@contextmanager
def stalled(page, pattern):
    """The server answers no such request until the block ends."""
    held, is_over = [], []
    page.route(pattern, lambda route: route.continue_() if is_over else held.append(route))
    yield
    is_over.append(True)
    for route in held:
        route.continue_()


def marks(project):
    return {each["chunk"]: (each["mark"], each["feedback"]) for each in standing(project)["marked"]}


def card(page, chunk):
    return page.locator("article", has=page.get_by_role("link", name=chunk))


def test_an_old_card_accepts_nothing_new_and_a_double_click_resolves_one_run(project, page):
    first = escalated_run(project, "a/plan.md")["run"]
    with serving(project) as (link, _):
        with stalled(page, "**/pulse*"):
            page.goto(link)
            project.script(others=found(("C", "Exports leak other tenants' rows", "a/plan.md:3")))
            project.json("resolve", first, "--continue", 1, code=3)
            confirm(page, "Accept")
            expect(page.locator(".notice.bad")).to_contain_text("C Exports leak other tenants' rows")
            expect(page.locator(".card .line.named")).to_contain_text("Write the rows to a file.")
            assert project.json("show", first)["state"] == "needs_operator"

        others = [escalated_run(project, f"{name}/plan.md")["run"] for name in "bc"]
        expect(page.locator("#escalations .card")).to_have_count(3)
        abort = page.locator(f"#escalation-{others[0]}").get_by_role("button", name="Abort")
        agree = page.get_by_role("dialog").get_by_role("button", name="Abort")
        for button in (abort, agree):
            button.hover()
            for _ in range(2):
                page.mouse.down()
                page.mouse.up()
                page.wait_for_timeout(200)
        expect(page.locator("#escalations .card")).to_have_count(2)
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.get_by_role("button", name="Accept").first.click()
        expect(page.get_by_role("dialog")).to_contain_text("PR-001 (C): Exports leak")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_have_count(0)
    states = [project.json("show", run)["state"] for run in (first, *others)]
    assert states == ["needs_operator", "aborted", "needs_operator"]


def test_two_tabs_promote_once(project, page):
    project.write({LOG: marked_log(30)})
    with serving(project) as (link, _):
        other = page.context.new_page()
        with stalled(other, "**/pulse*"):
            for tab in (page, other):
                tab.goto(link)
            for tab, said in ((page, "baseline is now at calibration"), (other, "nothing was done: it is now at")):
                tab.bring_to_front()
                confirm(tab, "Promote to calibration")
                expect(tab.locator(".notice")).to_contain_text(said)
    assert standing(project)["trust_level"] == "calibration"


def test_keys_during_a_save_are_neither_lost_nor_misread_and_a_page_keeps_its_place(project, page):
    project.write(decision_files(45))
    with serving(project) as (link, _):
        page.goto(link)
        page.get_by_role("link", name="Next").click()
        expect(card(page, "chunk024")).to_be_focused()
        with stalled(page, "**/mark"):
            page.keyboard.type("gfbig gap")
            expect(card(page, "chunk024").get_by_role("button", name="Good")).to_have_attribute("aria-pressed", "true")
            page.keyboard.press("Escape")
            page.keyboard.type("bgkbfa go")
            assert marks(project) == {}
        expect(page.locator(".heading")).to_contain_text("42 items")
        page.keyboard.type("od bag")
        expect(card(page, "chunk021").get_by_label("Feedback")).to_have_value("a good bag")
        assert marks(project) == {"chunk024": ("good", ""), "chunk023": ("bad", "big gap"), "chunk022": ("bad", "")}
        expect(card(page, "chunk021").locator(".document")).to_contain_text("part_21.py has a test")
        page.get_by_role("link", name="Next").click()
        expect(page.locator("article h3")).to_have_text([f"chunk00{number}" for number in (4, 3, 2, 1, 0)])
        page.keyboard.type("/CHUNK 41\n")
        expect(page.locator("article h3")).to_have_text(["chunk041"])


def test_feedback_keeps_a_mark_and_undo_takes_back_a_mark_with_its_demotion(project, page):
    run = project.review()["run"]
    project.write({LOG: marked_log(20), f"{BASELINE}/METADATA.yaml": "trust_level: calibration\n", **decision_files(1)})
    with serving(project) as (link, _):
        page.goto(link)
        notice = page.locator(".notice")
        page.keyboard.type("fthin\n")
        expect(notice).to_contain_text("Saved your feedback on chunk000")
        page.reload()
        with stalled(page, re.compile("keep=")):
            page.keyboard.press("b")
            expect(notice).to_contain_text("since a bad mark on an approval costs one level: chunk000")
            page.keyboard.press("u")
            expect(notice).to_contain_text("Took back the mark on chunk000. Its reviewer moves from observation to")
            page.get_by_label("Feedback").fill("")
            page.keyboard.press("Enter")
            expect(notice).to_contain_text("chunk000 has no feedback")
        page.reload()
        expect(page.get_by_label("Feedback")).to_have_value("")

        visit(page, link, f"/runs/{run}")
        page.get_by_role("button", name="Good").click()
        page.keyboard.type("fsound\n")
        expect(notice).to_contain_text("Saved your feedback")
    assert (standing(project)["trust_level"], "chunk000" in marks(project)) == ("calibration", False)
    assert [project.json("show", run)["mark"][key] for key in ("mark", "feedback")] == ["good", "sound"]
