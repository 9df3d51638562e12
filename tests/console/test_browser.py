import csv
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import PAGES, chromium, needs_chromium, overflows, sign_in
from hosted import rows, stored
from planted import CHANNELS, voice
from tenuto.demo.corpus import TOPICS
from tenuto_core.ledger.keys import create_key, revoke_key
from tenuto_core.ledger.tables import cases, labels, predictions, reviews, views
from tenuto_services.monitor.reading import catch_up

pytestmark = needs_chromium
LOW = [answers[1][0] for answers in TOPICS.values()]
VOICE = voice(np.random.default_rng(0), True)
MARKUP = '=1+1<img src=x onerror="document.title=1">' + "w" * 100


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, console):
    """It may ask for nothing but this machine, and break no rule of its own policy."""
    asked, said = [], []
    with browser.new_context() as context:
        opened = context.new_page()
        opened.on("request", lambda request: asked.append(request.url))
        opened.on("console", lambda message: said.append(message.text))
        yield opened
    assert all(url.startswith("http://127.0.0.1:") for url in asked)
    assert [text for text in said if "Content Security Policy" in text] == []


@pytest.fixture
def enter(api, page, console):
    return lambda *scopes, name="ward": sign_in(page, console, create_key(api.backend.ledger, name, scopes))


def send(api, **about):
    """An unwell person's interview, to both models. Gives the id of `severity`'s answer."""
    api.post("/v1/risk", json={"acoustics": {"channels": CHANNELS, "rows": VOICE.tolist()}, **about}).raise_for_status()
    answer = api.post("/v1/severity", json={"utterances": [{"text": text} for text in LOW], **about}).json()
    catch_up(api.backend.workspace, api.backend.ledger)
    return answer["prediction_id"]


def test_signing_in_and_out(api, page, console):
    sign_in(page, f"{console}/models", "tenuto_wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    sign_in(page, console, f" {(key := create_key(api.backend.ledger, 'ward', ['review']))} ")
    expect(page.get_by_text("Nothing here is waiting")).to_be_visible()
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], key in cookie["value"]) == (True, "Strict", False)

    page.get_by_role("button", name="Sign out").click()
    page.context.add_cookies([cookie])
    page.goto(f"{console}/review")
    expect(page).to_have_url(f"{console}/sign-in")
    sign_in(page, console, key)
    revoke_key(api.backend.ledger, "ward")
    page.reload()
    expect(page).to_have_url(f"{console}/sign-in")


@pytest.mark.parametrize(
    ("scope", "codes"),
    [("label", [403, 403, 200, 403]), ("predict", [403, 403, 200, 200]), ("review", [200, 200, 200, 403])],
)
def test_scopes(api, page, console, enter, scope, codes):
    case = send(api)
    enter(scope)
    assert page.get_by_role("navigation", name="Pages").get_by_role("link").count() == codes.count(200)
    assert [page.goto(f"{console}/{name}").status for name in PAGES] == codes
    others = page.request.get(f"{console}/reviews.csv"), page.request.get(f"{console}/review/{case}")
    posted = page.request.post(f"{console}/review/{case}", form={"verdict": "agree"})
    assert {response.status for response in (*others, posted)} == {codes[0]}
    assert len(rows(api, reviews)) == (scope == "review")


def test_a_review_by_keyboard(api, page, enter):
    send(api, person="p1", retain=True)
    enter("review")
    page.get_by_role("row").filter(has_text="severity").get_by_role("link").press("Enter")
    expect(page.get_by_role("img")).to_have_count(2)
    expect(page.get_by_role("region", name="Key utterances")).to_contain_text(LOW[0])
    expect(page.get_by_role("region", name="Biomarkers")).to_contain_text("entropy.")
    for _ in range(30):
        if page.evaluate("document.activeElement.name") != "score":
            page.keyboard.press("Tab")
    page.keyboard.type("17\n")
    expect(page.get_by_text("Nothing here is waiting")).to_be_visible()
    assert {(row.by, row.verdict, row.value) for row in rows(api, reviews)} == {("ward", "score", 17)}
    assert ([row.score for row in rows(api, labels)], [row.by for row in rows(api, views)]) == ([17, 17], ["ward"] * 2)


def test_an_upload_gives_both_answers_and_leaves_no_trace(api, page, enter):
    enter("predict")
    page.get_by_role("link", name="Try it").click()
    page.get_by_role("button", name="Score").click()
    expect(page.get_by_role("alert")).to_contain_text("Paste a transcript, or choose a file")
    page.get_by_label("Paste").fill("\n".join(f"Interviewer: And then?\nParticipant: {text}" for text in LOW))
    page.get_by_role("button", name="Score").click()
    expect(page.get_by_text("It needs acoustics")).to_be_visible()
    expect(page.get_by_text(f"{len(LOW)} of {2 * len(LOW)} utterances")).to_be_visible()
    pasted = page.get_by_role("definition").all_inner_texts()

    page.get_by_label("Paste").clear()
    measures = [",".join(map(str, row)) for row in (CHANNELS, *VOICE[: len(LOW)].tolist())]
    for label, lines in ("Or upload", ["text", *LOW]), ("Acoustics", measures):
        content = "\n".join(lines).encode()
        page.get_by_label(label).set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Score").click()
    expect(page.get_by_role("heading", name="risk version 1")).to_be_visible()
    assert len(pasted) == 3 and page.get_by_role("definition").all_inner_texts()[:3] == pasted
    catch_up(api.backend.workspace, api.backend.ledger)
    assert ([row.monitored for row in rows(api, predictions)], rows(api, cases)) == ([False] * 3, [])
    assert LOW[0].encode() not in stored(api.backend.workspace)


def test_a_form_on_another_site_is_ignored(api, page, console, enter, tmp_path):
    """It is on another port of this host, so the browser does send the cookie."""
    case = send(api)
    enter("admin")
    form = f'<form method=post action="{console}/review/{case}"><button name=verdict value=agree>Go</button></form>'
    (tmp_path / "index.html").write_text(form)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        page.get_by_role("button").click()
        other.shutdown()
    expect(page.get_by_role("alert")).to_contain_text("another site")
    for origin in ("null", "http://127.0.0.1:1"):  # all that a browser sends over plain HTTP to another machine
        sent = page.request.post(f"{console}/review/{case}", form={"verdict": "agree"}, headers={"Origin": origin})
        assert sent.status == 403
    assert rows(api, reviews) == []


def test_text_stays_text_and_pages_fit_a_phone(api, page, console, enter):
    case = send(api, person=MARKUP, attributes={MARKUP: MARKUP})
    page.set_viewport_size({"width": 320, "height": 640})
    enter("admin", name=MARKUP)
    page.goto(f"{console}/review/{case}")
    (form := page.get_by_role("form", name="Override")).get_by_label("Negative").check()
    form.get_by_label("Note").fill(MARKUP)
    form.get_by_role("button").click()
    for name in (*PAGES, "review?open=false", "nowhere", f"review/{case}"):
        page.goto(f"{console}/{name}")
        expect(page.get_by_text("does not assess suicide risk")).to_be_visible()
        assert (name, page.locator("img").count(), overflows(page)) == (name, 0, False)
    expect(page.get_by_text(f"overrode it as negative: {MARKUP}")).to_be_visible()
    [row] = csv.DictReader(page.request.get(f"{console}/reviews.csv").text().splitlines())
    assert [row[name] for name in ("person", "by", "note", "value")] == [f"'{MARKUP}"] * 3 + ["0"]


def test_what_is_down_or_wrong_is_said(api, page, console, enter):
    case = send(api)
    enter("admin")
    for name, words in ("models", "MLflow does not answer"), ("monitoring", "not running"), ("review/1", "no case"):
        page.goto(f"{console}/{name}")
        expect(page.get_by_role("alert").first).to_contain_text(words)
    refused = page.request.post(f"{console}/review/{case}", form={"verdict": "score", "score": "99", "note": "kept"})
    assert (refused.status, "from 0 to 24" in refused.text(), 'value="kept"' in refused.text()) == (422, True, True)
