from playwright.sync_api import expect

from tests.browser.explain_driver import ExplainPage


def test_the_top_bar_keeps_the_agent_and_a_report_the_whole_view(page, site):
    ExplainPage.leave_surface_undrawn(page)
    ExplainPage(page, site, None, "study=paper&agent=defender&box=0.93:1.01,0.93:1.01")
    page.locator("nav").get_by_text("Report").press("Enter")
    expect(page.locator("#report")).to_contain_text("0.93 to 1.01")
    page.locator("nav").get_by_text("Verify").click()
    expect(page.locator("#verify-sentence strong")).to_be_visible()
    assert "study=paper&agent=defender" in page.url and "0.93" not in page.url
