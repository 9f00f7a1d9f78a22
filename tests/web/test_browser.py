"""The console in a real browser."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

from chunks import CHUNK, standing
from consoles import (
    BILLING,
    PLAN,
    chunk_decisions,
    committee_run,
    confirm,
    disputed_run,
    escalated_run,
    escape_and_trial,
    fixed_run,
    serving,
    visit,
)
from harness import GO, found, is_alive, wait_for
from playwright.sync_api import expect

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)> =cmd() {{ 7 * 7 }}"


def present_state(page):
    return page.locator(".machine .present")


def test_one_key_marks_a_decision_and_a_click_promotes(project, page):
    run = chunk_decisions(project, good=8)["run"]
    with serving(project) as (link, _):
        page.goto(link)
        assert "token" not in page.url
        page.keyboard.press("g")
        expect(page.locator(".notice")).to_contain_text(f"Marked {CHUNK} good.")
        # The card of the promotion appears above, and the selection stays where the key put it.
        expect(page.locator("#promotion-baseline")).to_be_visible()
        expect(page.locator(f'[id="decision-{run}:1"]')).to_be_focused()
        confirm(page, "Promote to calibration")
        expect(page.locator(".notice")).to_have_text("baseline is now at calibration.")
        page.locator(f'[id="decision-{run}:1"]').focus()
        page.keyboard.press("f")
        page.keyboard.type("a big gap")
        page.keyboard.press("Escape")
        page.keyboard.press("b")
        expect(page.locator(".notice")).to_contain_text("from calibration to observation, since a bad mark left")
        expect(page.locator(".heading")).to_contain_text("All done")
    marks = [(it["id"], it["mark"], it["feedback"], it["marked_in"]) for it in standing(project)["marked"][-2:]]
    assert marks == [(f"{run}:1", "bad", "a big gap", "web"), (f"{run}:2", "good", "", "web")]


def test_escalations_are_resolved_and_the_page_does_not_wait_for_agents(project, page):
    first, second = (escalated_run(project, target)["run"] for target in ("a/plan.md", "b/plan.md"))
    project.script(others={"until": "released", "reply": GO})
    with serving(project) as (link, _):
        page.goto(link)
        page.locator(f"#reason-{first}").fill("Only a draft")
        page.keyboard.press("Enter")
        confirm(page, "Accept")
        expect(page.locator(".notice")).to_have_text(f"Run {first} is accepted.")
        expect(page.locator("#escalations .card")).to_have_count(1)
        page.get_by_role("button", name="Continue").click()
        expect(present_state(page)).to_have_text("reviewing")
        assert page.url.endswith(second)
        project.release()
        expect(present_state(page)).to_have_text("passed")
    said = [each for run in (first, second) for each in project.json("show", run)["resolutions"]]
    assert [(it["action"], it["reason"], it["by"]["via"]) for it in said] == [
        ("accepted", "Only a draft", "web"),
        ("continued", "", "web"),
    ]


def test_a_refusal_is_shown_and_stopping_the_console_stops_its_agents(project, page):
    run = escalated_run(project)["run"]
    project.script(others={"until": "never", "reply": GO})
    project.git("switch", "-qc", "elsewhere")
    with serving(project) as (link, _):
        page.goto(link)
        page.get_by_role("button", name="Continue").click()
        expect(page.locator(".notice.bad")).to_contain_text("belongs to the branch main")
        project.git("switch", "-q", "main")
        page.get_by_role("button", name="Continue").click()
        (call,) = wait_for(project.calls)
    assert not is_alive(call.pid)
    left = project.json("show", run)
    assert (left["state"], left["calls"][-1]["problem"]) == ("reviewing", "interrupted")


def test_a_live_run_advances_and_the_slider_goes_back(project, page):
    project.commit({BILLING: PLAN})
    project.script(
        pm={"1": {"until": "reviewed", "reply": found(("H", "No rollback"))}, "*": GO},
        fixer={"until": "fixed", "reply": '{"fixed": [{"id": "PR-001"}]}', "append": {BILLING: "Roll back.\n"}},
    )
    review = project.start("review", BILLING, "--depth", "light")
    with serving(project) as (link, _):
        wait_for(project.calls)
        visit(page, link, "/runs/last")
        expect(present_state(page)).to_have_text("reviewing")
        page.locator("#call-1 summary").click()
        project.release("reviewed")
        expect(present_state(page)).to_have_text("fixing")
        expect(page.locator(".issue .badge")).to_have_text("open")
        project.release("fixed")
        expect(present_state(page)).to_have_text("passed")
        expect(page.locator(".issue .badge")).to_have_text("fixed")
        expect(page.locator(".diff .added")).to_have_text("+Roll back.")
        expect(page.locator("#call-1 .prompt pre")).to_be_visible()
        expect(page.locator("#call-1 .prompt pre")).to_contain_text("Store amounts as floats.")
        assert review.wait().code == 0

        (requested,) = project.events("FixRequested")
        page.locator("#slider").focus()
        page.locator("#slider").fill(str(requested["version"]))
        expect(page.locator("h1 .badge")).to_have_text("fixing")
        expect(page.locator(".issue .badge")).to_have_text("open")
        expect(page.locator(".diff")).to_have_count(0)
        page.keyboard.press("[")
        expect(present_state(page)).to_have_text("judging")
        page.keyboard.press("Home")
        expect(page.locator("#issues")).to_contain_text("No issue has been raised so far")
        page.get_by_role("button", name="Latest").click()
        expect(page.locator("h1 .badge")).to_have_text("passed")


def test_a_reply_stays_text_in_the_console_and_in_the_file(project, page):
    reply = f"\x1b[31m\x1b]0;title\x07</pre>{HOSTILE}\n```json\n{found(('H', HOSTILE))}```\n"
    project.script(others=reply)
    project.write({"plan.md": f"# Plan\n\n{HOSTILE}\n"})
    run = project.review("plan.md", "--no-fix", code=1)["run"]
    file = project.folder / "run.html"
    file.write_text(project.run("show", run, "--html", code=0).out)
    with serving(project) as (link, _):
        for address in (link.replace("/?", f"/runs/{run}?"), file.as_uri()):
            page.goto(address)
            expect(page.locator(".issue p").first).to_have_text(HOSTILE)
            page.locator("#call-1 summary").click()
            expect(page.locator("#call-1 .reply pre")).to_contain_text(rf"\x1b[31m\x1b]0;title\x07</pre>{HOSTILE}")
            expect(page.locator("main img, main script")).to_have_count(0)
    expect(page.locator("main > :first-child")).to_contain_text("This is the record of one automated review")
    page.locator("#slider").fill("1")
    expect(present_state(page)).to_have_text("capturing")
    expect(page.locator("form, [src], a:not(.skip), link")).to_have_count(0)
    expect(page.locator(".top")).to_have_css("position", "sticky")


def test_a_page_on_another_port_changes_nothing(project, page):
    """It is the same site, so the browser sends the console's cookie along."""
    run = escalated_run(project)["run"]
    handler = partial(SimpleHTTPRequestHandler, directory=project.folder)
    with serving(project) as (link, _), HTTPServer(("127.0.0.1", 0), handler) as other:
        fields = f'<input name="run" value="{run}"><button name="action" value="accept">Go</button>'
        form = f'<form method="post" action="{link.partition("?")[0]}resolve">{fields}</form>'
        (project.folder / "other.html").write_text(form)
        threading.Thread(target=other.handle_request, daemon=True).start()
        page.goto(link)
        page.goto(f"http://127.0.0.1:{other.server_port}/other.html")
        page.get_by_role("button").click()
        expect(page.locator(".empty")).to_contain_text("only from its own pages")
    assert project.json("show", run)["state"] == "needs_operator"


def test_every_page_fits_a_phone_and_labels_stay_text(project, page):
    project.configure(default={**project.agent, "model": "<img src=x>"}, overrides={"planreview": project.agent})
    runs = [fixed_run(project), committee_run(project), escalated_run(project), chunk_decisions(project, 12, 1)]
    project.commit()
    escape, _ = escape_and_trial(project)
    runs.append(disputed_run(project))
    topics = ("overview", "convergence", "personas", "models", "trust", "escalations", "hotspots", "debt")
    paths = ["/", "/runs", "/reviewers", "/reviewers/baseline", "/debt", *(f"/analytics/{it}" for it in topics)]
    paths += ["/issues", "/issues/QR-001", f"/decisions/{runs[3]['run']}:1", "/debt/old-0", "/escapes", "/trials"]
    paths += [f"/escapes/{escape['fix']}", "/trials/last"]
    page.set_viewport_size({"width": 360, "height": 700})
    with serving(project) as (link, _):
        for path in [*paths, *(f"/runs/{run['run']}" for run in runs)]:
            visit(page, link, path)
            assert page.locator("main .empty, main img").count() == 0, path
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        visit(page, link, "/reviewers/baseline")
        expect(page.locator(".chart.narrow .axis.y")).to_contain_text("delegation 0.85")
        expect(page.locator(".chart.narrow .color-1 .dot")).to_have_count(1)
        visit(page, link, "/analytics/models")
        expect(page.locator(".chart.narrow").first).to_contain_text("<img src=x>")
