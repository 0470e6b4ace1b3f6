"""A model behind a chat endpoint, against a server on loopback that fails in each way."""

import re
import threading
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from tenacity import wait_none

import evidence
import nlilab
from chat_server import INPUT_TOKENS, OUTPUT_TOKENS, Response, completion, serving
from guessing import LABELS
from nlilab.errors import InputError
from nlilab.models.prompts import WORDINGS
from nlilab.models.serving import server as client
from nlilab.models.serving.interview import PROBES
from nlilab.storage import read_table
from running import jobs, snakemake, succeed
from running import nlilab as command
from secrets_in import files_holding

ROWS = 60
WORDS = ["Yes", "Maybe", "No"]
SET = pd.DataFrame(
    {
        "premise": [f"The boat {row} is red." for row in range(ROWS)],
        "hypothesis": [f"Claim {row}." for row in range(ROWS)],
        "label": [LABELS[row % 3] for row in range(ROWS)],
    }
)
KEY = "sk-never-to-be-shown-4711"


def row_of(request):
    """None for a pair that is not the set's."""
    found = re.search(r"Claim (\d+)\.", request.question)
    return int(found[1]) if found else None


def right_word(request):
    return WORDS[(row_of(request) or 0) % 3]


def knowing(request):
    word = right_word(request)
    likeliest = dict.fromkeys(WORDS, 0.1) | {word: 0.5, f" {word.lower()}": 0.1, "The": 0.2}
    return completion(word, likeliest if request.body.get("logprobs") else None)


def but_on(rows, response):
    return lambda request: response if row_of(request) in rows else knowing(request)


def rows_asked(server):
    return Counter(row for row in map(row_of, server.requests) if row is not None)


@pytest.fixture
def chat(monkeypatch):
    monkeypatch.setattr(client, "_BACK_OFF", wait_none())
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with serving(knowing) as server:
        yield server


def evaluated(chat, entry=None, table=SET, **options):
    options.setdefault("only", ["challenge_accuracy", "predictions", "served_requests"])
    return nlilab.evaluate({"model": "big/one", "url": chat.url, **(entry or {})}, table, **options)


def accuracy(result):
    return result.tables["challenge_accuracy"]["value"].iloc[0]


def test_probabilities_come_from_the_first_token_and_only_the_announced_requests_are_made(chat, caplog):
    result = evaluated(chat, table=pd.concat([SET, SET[:5]]), only=None)
    predictions = result.tables["predictions"]
    expected = np.where(predictions["label"].to_numpy()[:, None] == LABELS, 0.6, 0.1) / 0.8
    np.testing.assert_allclose(predictions[[f"p_{label}" for label in LABELS]], expected)
    assert f"{ROWS} requests, and up to 6 to find out how to read it" in caplog.text
    assert len(chat.requests) == ROWS + len(PROBES)
    (usage,) = result.tables["served_requests"].to_dict("records")
    assert (usage["read_from"], usage["answered_as"], usage["requests"]) == ("log-probabilities", "stand-in-1", ROWS)
    assert (usage["input_tokens"], usage["output_tokens"]) == (ROWS * INPUT_TOKENS, ROWS * OUTPUT_TOKENS)
    evidence.check_result(result)


@pytest.mark.parametrize(("name", "is_flagged"), [("llama-70b", True), ("lab/Stand_In", False)])
def test_a_server_that_answers_with_another_model_is_flagged(chat, name, is_flagged):
    findings = " ".join(evaluated(chat, {"model": name}).findings)
    assert ("and says that stand-in-1 answered" in findings) == is_flagged


def test_a_finding_on_one_model_lacks_the_caveats_of_another(chat):
    chat.respond = but_on({0}, completion("I can't tell"))
    too_sure = dict.fromkeys(LABELS, 0.01) | {"neutral": 0.98}
    result = nlilab.evaluate([{"model": "stand-in", "url": chat.url}, lambda premise, hypothesis: too_sure], SET)
    (overconfident,) = (finding for finding in result.findings if "overconfident" in finding)
    assert "no answer" not in overconfident


def test_an_entry_that_lacks_its_brace_is_not_quoted_with_its_key(chat, tmp_path):
    status, output = command(tmp_path, "evaluate", f"{{model: big, api_key: {KEY}", "--on", "mine.csv", "--out", "out")
    assert status != 0
    assert "expected a map" in output
    assert KEY not in output


def test_the_bundled_pairs_are_asked_on_request(chat):
    result = evaluated(chat, pairs="bundled", only=None)
    assert len(chat.requests) == ROWS + len(PROBES) + 400
    assert result.tables["model_switches"]["count"].sum() == 200


def rejecting(parameter):
    def respond(request):
        if parameter in request.body:
            return Response({"error": {"message": f"{parameter} is not supported"}}, 400)
        return knowing(request)

    return respond


@pytest.mark.parametrize(
    "respond",
    [
        lambda request: completion(f"{right_word(request)}."),
        lambda request: completion(f"<think>Yes or No? Hmm.</think>\n{right_word(request)}", {"<think>": 1}),
        lambda request: completion(right_word(request), {"Yes": 0.5, "No": 0.5}, reasoning_content="Yes, hmm"),
        lambda request: completion(f"Let us see. No boat is blue.\n\n**Answer:** {right_word(request)}", {"Let": 1}),
        rejecting("logprobs"),
        rejecting("temperature"),
    ],
    ids=["no log-probabilities", "thinks in its text", "thinks apart", "explains", "rejects them", "reasoning model"],
)
def test_the_probe_finds_a_model_that_must_be_read_from_its_text(chat, respond):
    chat.respond = respond
    result = evaluated(chat)
    assert accuracy(result) == 100
    assert list(result.tables["served_requests"]["read_from"]) == ["text"]
    assert result.tables["predictions"]["confidence"].isna().all()
    assert len(chat.requests) <= ROWS + 6


@pytest.mark.parametrize(
    ("response", "column"),
    [
        (completion(None, refusal="I won't."), "refused"),
        (completion("", ending="content_filter"), "refused"),
        (Response({"error": {"message": "filtered", "code": "content_filter"}}, 400), "refused"),
        (completion("I can't tell", {"I can't tell": 0.9, "Yes": 0.06, "No": 0.04}), "unreadable"),
        (completion("Let me", {"Let me": 1}, ending="length"), "cut_off"),
    ],
)
def test_no_answer_is_counted_shown_and_wrong(chat, response, column):
    chat.respond = but_on({0, 1, 2}, response)
    result = evaluated(chat)
    assert accuracy(result) == pytest.approx(100 * (ROWS - 3) / ROWS)
    counts = result.tables["served_requests"].iloc[0]
    assert (counts[column], counts[["refused", "unreadable", "cut_off"]].sum()) == (3, 3)
    assert any(f"no answer to 3 of {ROWS} examples" in finding for finding in result.findings)
    assert set(rows_asked(chat).values()) == {1}
    evidence.check_result(result)


FAILURES = {
    "503": Response({"error": {"message": "overloaded"}}, 503),
    "429": Response({"error": {"message": "slow down"}}, 429, {"Retry-After": "0.01"}),
    "dropped": None,
    "a page": Response("<html>Bad gateway</html>"),
    "no choices": Response({"choices": []}),
    "broken off": completion("Yes", ending="error"),
}


@pytest.mark.parametrize("failure", FAILURES.values(), ids=FAILURES)
def test_a_failure_that_passes_is_retried(chat, failure):
    def respond(request):
        has_failed_twice = rows_asked(chat)[row_of(request)] > 2
        return failure if row_of(request) in (4, 7) and not has_failed_twice else knowing(request)

    chat.respond = respond
    assert accuracy(evaluated(chat)) == 100
    assert rows_asked(chat) == Counter([*range(ROWS), 4, 4, 7, 7])


@pytest.mark.parametrize("failure", [*FAILURES.values(), Response({"error": "too long"}, 400)], ids=[*FAILURES, "400"])
def test_a_failure_that_lasts_is_no_answer_and_the_next_run_asks_only_for_it(chat, tmp_path, failure):
    chat.respond = but_on({4}, failure)
    with pytest.raises(InputError, match=f"no reply to 1 of its {ROWS} requests.* On id 5"):
        evaluated(chat, {"retries": 1}, out=tmp_path)
    chat.respond = knowing
    chat.requests.clear()
    assert accuracy(evaluated(chat, out=tmp_path)) == 100
    assert [row_of(request) for request in chat.requests] == [4]


def test_a_request_that_hangs_is_given_up_and_tried_again(chat):
    released = threading.Event()

    def respond(request):
        if row_of(request) == 4 and rows_asked(chat)[4] == 1:
            released.wait(60)
            return completion("No")
        return knowing(request)

    chat.respond = respond
    result = evaluated(chat, {"timeout": 2})
    released.set()
    assert accuracy(result) == 100


def test_a_server_that_goes_down_is_not_asked_for_every_row(chat):
    def respond(request):
        time.sleep(0.02)
        return knowing(request) if row_of(request) is None else FAILURES["503"]

    chat.respond = respond
    with pytest.raises(InputError, match="status 503: overloaded"):
        evaluated(chat, {"concurrency": 1, "retries": 1})
    assert len(rows_asked(chat)) < ROWS / 2


def test_as_many_requests_are_under_way_as_it_is_told(chat):
    together = threading.Barrier(6, timeout=60)
    threads = set()

    def respond(request):
        if row_of(request) is not None:
            threads.add(threading.get_ident())
            together.wait()
        return knowing(request)

    chat.respond = respond
    assert accuracy(evaluated(chat, {"concurrency": 6})) == 100
    assert len(threads) == 6


def test_kept_replies_serve_another_name_or_set_but_not_another_prompt_or_revision(chat, tmp_path):
    def requests_for(entry=None, table=SET):
        chat.requests.clear()
        assert accuracy(evaluated(chat, entry, table, out=tmp_path)) == 100
        return len(chat.requests)

    assert requests_for(table=SET[:40]) == 40 + len(PROBES)
    assert requests_for() == 20
    assert requests_for({"name": "Renamed", "concurrency": 2}, SET[::-1]) == 0
    for change in ({"prompt": "suppose"}, {"revision": "May"}, {"request": {"seed": 1}}, {"model": "other"}):
        assert requests_for(change) == ROWS + len(PROBES)


def test_a_line_that_a_kill_has_torn_is_asked_for_again(chat, tmp_path):
    evaluated(chat, out=tmp_path)
    (kept,) = tmp_path.glob("private/replies/*/*.jsonl")
    kept.write_bytes(kept.read_bytes()[:-20])
    chat.requests.clear()
    assert accuracy(evaluated(chat, out=tmp_path)) == 100
    assert len(chat.requests) == 1


def test_more_room_asks_again_only_for_what_was_cut_off(chat, tmp_path):
    def respond(request):
        if row_of(request) == 4 and request.body["max_tokens"] < 500:
            return completion("<think>Yes, or", ending="length")
        return completion(f"<think></think>{right_word(request)}")

    chat.respond = respond
    assert "a higher max_tokens" in " ".join(evaluated(chat, {"max_tokens": 100}, out=tmp_path).findings)
    chat.requests.clear()
    assert accuracy(evaluated(chat, {"max_tokens": 500}, out=tmp_path)) == 100
    assert [row_of(request) for request in chat.requests] == [4]


def test_the_key_is_sent_and_never_stored_or_shown(chat, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    SET.to_csv(tmp_path / "mine.csv", index=False)
    model = f"{{model: big, url: '{chat.url}', key_variable: MY_KEY}}"
    outputs = []
    for respond, expected in (
        (lambda request: Response({"error": {"message": f"{request.authorization} is wrong"}}, 401), 1),
        (but_on({3}, completion(f"Your key is {KEY}")), 0),
    ):
        chat.respond = respond
        status, output = command(tmp_path, "evaluate", model, "--on", "mine.csv", "--out", "out")
        assert bool(status) == bool(expected), output
        outputs.append(output)
    assert "Check the key in MY_KEY" in outputs[0]
    assert {request.authorization for request in chat.requests} == {f"Bearer {KEY}"}
    assert KEY not in "".join(outputs)
    assert files_holding(KEY, tmp_path) == []


@pytest.mark.parametrize(
    "entry",
    [
        {"api_key": KEY},
        {"key_variable": KEY},
        {"url": f"http://me:{KEY}@127.0.0.1:1/v1"},
        {"url": f"http://127.0.0.1:1/v1?key={KEY}"},
        {"request": {"api_key": KEY}},
    ],
    ids=lambda entry: next(iter(entry)),
)
def test_a_key_in_the_entry_is_refused_without_being_quoted(chat, entry):
    with pytest.raises(InputError) as refusal:
        evaluated(chat, entry)
    assert KEY not in str(refusal.value)
    assert not chat.requests


def test_a_redirect_is_not_followed(chat):
    with serving(knowing) as elsewhere:
        chat.respond = lambda _: Response("", 307, {"Location": f"{elsewhere.url}/chat/completions"})
        with pytest.raises(InputError, match="status 307"):
            evaluated(chat)
    assert not elsewhere.requests


def test_each_wording_is_asked_once_and_gives_the_spread(chat, caplog):
    def respond(request):
        if "True, False or Unknown" not in request.question:
            return knowing(request)
        return completion("True" if request.question.startswith("Text") else "I won't say")

    chat.respond = respond
    result = evaluated(chat, wordings=True, only=None)
    spread = result.tables["prompt_spread"].set_index("wording")
    assert dict(spread["value"]) == pytest.approx(
        {"follows": 100, "suppose": 100, "statement": 100 / 3, "claim_first": 0}
    )
    assert (set(spread["spread"]), spread.loc["claim_first", "unanswered"]) == ({100}, ROWS)
    assert f"{len(WORDINGS) * ROWS} requests" in caplog.text
    assert set(rows_asked(chat).values()) == {len(WORDINGS)}
    evidence.check_result(result)


def test_it_judges_the_labels_of_an_audit(chat):
    chat.respond = but_on({5}, completion(None, refusal="No."))
    table = SET.assign(label=SET["label"].mask(SET.index == 9, "contradiction"))
    result = nlilab.audit(table, model={"model": "big", "url": chat.url})
    assert result.tables["suspect_labels"]["hypothesis"].iloc[0] == "Claim 9."
    assert set(rows_asked(chat).values()) == {1}


@pytest.mark.parametrize("verb", [lambda model: nlilab.train(model, SET), nlilab.explain], ids=["train", "explain"])
def test_what_needs_its_weights_says_so(chat, verb):
    with pytest.raises(InputError, match="served model"):
        verb({"model": "big", "url": chat.url})
    assert not chat.requests


@pytest.mark.full
def test_the_workflow_gives_the_same_tables_and_asks_only_for_what_failed(chat, tmp_path):
    SET.to_csv(tmp_path / "mine.csv", index=False)
    entry = {"model": "big/one", "url": chat.url, "retries": 0}
    config = {"report_on": ["evaluation"], "evaluation": {"models": [entry], "sets": ["mine.csv"]}}
    chat.respond = but_on({4}, FAILURES["503"])
    status, output = snakemake(tmp_path, config, "evaluation", "report")
    assert status == 1
    assert f"{ROWS} requests, and up to 6" in output
    assert len(chat.requests) == ROWS + len(PROBES)

    chat.respond = knowing
    chat.requests.clear()
    succeed(tmp_path, config, "evaluation", "report")
    assert [row_of(request) for request in chat.requests] == [4]
    assert jobs(succeed(tmp_path, config, "evaluation", "report")) == {}
    assert f"at most {ROWS} requests" in succeed(tmp_path, config, "estimate")
    columns = ["model", "predicted", "p_neutral", "reply"]
    found = read_table(tmp_path / "out/tables/predictions.tsv")[columns]
    pd.testing.assert_frame_equal(found, evaluated(chat).tables["predictions"][columns])
