from playwright.sync_api import expect

PASSWORD = "grün-電圧"


def test_the_keyboard_signs_in_to_the_asked_view_again_after_its_end_and_out(
    page, serve, complaints, tmp_path, monkeypatch
):
    def sign_in():
        expect(page.get_by_label("Password")).to_be_focused()
        page.keyboard.insert_text(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        expect(page).to_have_url(view)

    monkeypatch.setenv("VOLTLEAF_PASSWORD", PASSWORD)
    view = f"{serve(workspace=tmp_path)}/no-such-page?study=duel&box=0.9:1.1#form=kept"
    page.goto(view)
    sign_in()

    page.context.clear_cookies(name="voltleaf_session")
    page.evaluate("fetch('/_dash-layout').then(() => {})")
    expect(page.get_by_role("button", name="Sign in again")).to_be_focused()
    page.keyboard.press("Enter")
    sign_in()

    page.get_by_role("button", name="Sign out").press("Enter")
    expect(page.get_by_label("Password")).to_be_focused()
    assert all("401" in each for each in complaints)
    complaints.clear()


def test_the_library_tells_an_ended_session_from_a_dead_server(page, site, complaints):
    page.route("**/library/answer", lambda route: route.fulfill(status=401, body="Sign in first"))
    page.goto(f"{site}/library")
    expect(page.locator("#library-notice")).to_contain_text("You are signed out")
    complaints.clear()
