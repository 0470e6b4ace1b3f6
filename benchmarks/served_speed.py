"""Evaluating a served model, against a loop that asks one request at a time."""

import tempfile
import threading
import time
from collections.abc import Iterator, Sequence

import openai
import pandas as pd

import nlilab
from chat_server import Request, Response, completion, serving
from measures import Line, seconds_of
from nlilab.examples import Example
from nlilab.models.prompts import Prompt
from nlilab.models.scorer import text_pairs

ROWS = 500
_SECONDS_AN_ANSWER = 0.1
_AT_ONCE = 16


def compare(examples: Sequence[Example]) -> Iterator[Line]:
    """nlilab's time includes its probe, the keeping of each reply, and the tables of accuracy and predictions."""
    slots = threading.Semaphore(_AT_ONCE)

    def respond(_: Request) -> Response:
        with slots:
            time.sleep(_SECONDS_AN_ANSWER)
        return completion("Yes", {"Yes": 0.5, "No": 0.3, "Maybe": 0.1} | {f"other {rank}": 0.001 for rank in range(17)})

    table = pd.DataFrame(examples)[["premise", "hypothesis", "label"]]
    with serving(respond) as server, openai.OpenAI(base_url=server.url, api_key="none") as client:

        def one_at_a_time() -> None:
            for pair in text_pairs(examples):
                client.chat.completions.create(model="timed", messages=Prompt().messages(*pair), logprobs=True)

        def evaluate(rows: pd.DataFrame) -> None:
            with tempfile.TemporaryDirectory() as out:
                only = ["challenge_accuracy", "predictions"]
                nlilab.evaluate({"model": "timed", "url": server.url}, rows, only=only, out=out)

        evaluate(table[:8])  # this imports what it needs
        theirs = seconds_of(one_at_a_time)
        ours = seconds_of(lambda: evaluate(table))
    yield Line(f"{len(table)} requests, one at a time", theirs, "s")
    yield Line("nlilab.evaluate on those rows", ours, "s")
    yield Line("nlilab.evaluate, against one request at a time", theirs / ours, "times", at_least=12)
