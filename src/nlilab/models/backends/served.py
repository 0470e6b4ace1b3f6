"""A language model behind an OpenAI-compatible chat endpoint."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from nlilab.caveats import Kind
from nlilab.errors import InputError
from nlilab.files import slug
from nlilab.models.backend import BulkBackend, Options, Query
from nlilab.models.prediction import Prediction
from nlilab.models.serving.address import USUAL_VARIABLE, base_url, check_holds_no_key, key_for
from nlilab.models.serving.asking import Asking
from nlilab.models.serving.replies import Reply, RequestFailed
from nlilab.privacy import safe_message
from nlilab.records import ScoringRecord, ServedRecord
from nlilab.wording import counted, listed

if TYPE_CHECKING:
    from nlilab.models.answers.tables import Predictions
    from nlilab.models.serving.interview import Interview
    from nlilab.models.serving.kept_replies import KeptReplies
    from nlilab.models.serving.server import Server

log = logging.getLogger(__name__)
_WITHOUT_SAY = ("key_variable", "concurrency", "retries", "timeout")
"""The options that change no answer."""
_OURS_TO_SET = ("model", "messages", "stream", "n", "logprobs", "top_logprobs", "max_tokens", "max_completion_tokens")
_IF_REJECTED = " Asking again won't help: shorten or remove such rows, or give the server a longer context."
_LONGEST_REPLY = 300
"""Characters, in the table of predictions."""


def _total(counts: Sequence[int | None]) -> int | None:
    """None unless the server has counted every reply."""
    return None if None in counts else sum(filter(None, counts))


class ServedBackend(BulkBackend):
    kind = "served"
    description = "a served model"
    option_names = ("url", "prompt", "revision", "read", "max_tokens", "request", *_WITHOUT_SAY)
    shared_option_names = ("prompt",)
    packages = ("openai",)
    is_remote = True
    runs_users_code = False
    takes_prompt = True

    @classmethod
    def claims(cls, source: str, options: Options) -> bool:
        return "url" in options

    @property
    def _url(self) -> str:
        return base_url(self.options["url"])

    def check(self) -> None:
        request = self.options.get("request", {})
        check_holds_no_key(self.name, self.options["url"], self.options.get("key_variable"), request)
        if self.options.get("prompt", {}).get("chat") is False:
            raise InputError(f"{self.name} is asked through a chat endpoint, so its prompt can't have chat: false")
        ours = [key for key in request if key in _OURS_TO_SET]
        if ours:
            raise InputError(f"{self.name}: nlilab sets {ours[0]} itself, so take it out of request")

    def identity(self) -> Options:
        return {key: value for key, value in super().identity().items() if key not in _WITHOUT_SAY}

    def fingerprint(self) -> None:
        """Its replies are kept one by one, and reading them again is quick."""

    @cached_property
    def _announced(self) -> set[str]:
        return set()

    @cached_property
    def _kept_by_place(self) -> "dict[Path | None, KeptReplies]":
        return {}

    def _kept(self, place: Path | None) -> "KeptReplies":
        from nlilab.models.serving.kept_replies import KeptReplies, key_of

        if place not in self._kept_by_place:
            digest = key_of(self._url, self.source, self.options.get("revision"), self.options.get("request"))
            folder = place / f"{slug(Path(self.source).name)[-80:]}-{digest[:12]}" if place else None
            self._kept_by_place[place] = KeptReplies(folder)
        return self._kept_by_place[place]

    def _interview(self, query: Query) -> "Interview":
        from nlilab.models.serving.interview import Interview

        prompt = self.prompt.reworded(query.wording)
        return Interview(prompt, Asking.among(self.options), self._kept(query.replies_folder))

    def announce(self, queries: Sequence[Query]) -> None:
        from nlilab.models.serving.interview import MOST_PROBES

        new = set()
        unprobed = set()
        for query in queries:
            interview = self._interview(query)
            with self._kept(query.replies_folder).in_turn():
                new |= set(map(interview.key, interview.unasked(query.stripped_pairs)))
                if not interview.is_probed:
                    unprobed.add(query.wording)
        if new <= self._announced:
            return
        self._announced.update(new)
        probes = f", and up to {MOST_PROBES * len(unprobed)} to find out how to read it" if unprobed else ""
        unkept = "" if queries[0].replies_folder else " Give out= a folder, or the replies are not kept."
        log.warning("Asking %s at %s: %s%s.%s", self.name, self._url, counted(len(new), "request"), probes, unkept)

    def prepare(self, device: str, given_sets: Sequence[object]) -> None:
        key_for(self.name, self._url, self.options.get("key_variable"))

    def _server(self) -> "Server":
        from nlilab.models.serving.server import Server

        key = key_for(self.name, self._url, self.options.get("key_variable"))
        return Server(self._url, self.source, key, Asking.among(self.options).timeout, self.options.get("request", {}))

    def _advice(self, failure: RequestFailed) -> str:
        variable = self.options.get("key_variable")
        if failure.status in (401, 403):
            if key_for(self.name, self._url, variable):
                return f" Check the key in {variable or USUAL_VARIABLE}."
            return " No key was sent. Put one in an environment variable, and give its name as key_variable."
        if failure.status in (404, 405):
            return " Check the model's name, and that the url ends as the server's docs say, such as in /v1."
        return ""

    def _ask(self, server: "Server", interview: "Interview", query: Query) -> None:
        try:
            interview.probe(server)
        except RequestFailed as failure:
            raise InputError(f"{self.name} can't be asked at {self._url}: {failure}.{self._advice(failure)}") from None
        if query.needs_probabilities and not interview.reads_probabilities:
            raise InputError(f"{self.name} gives no probabilities, since its answers can only be read from their text")
        title = query.test.record["title"]
        pairs = query.stripped_pairs
        failures = interview.ask_all(server, interview.unasked(pairs), f"{self.name} on {title}")
        if not failures:
            return
        pair, cause = next(iter(failures.items()))
        row = query.examples[pairs.index(pair)]["id"]
        lacking = f"{len(interview.unasked(pairs)):,} of its {counted(len(set(pairs)), 'request')} for {title}"
        advice = _IF_REJECTED if cause.is_rejection else self._advice(cause)
        kept = " The other replies are kept, so the next run asks only for the rest." if query.replies_folder else ""
        raise InputError(f"{self.name} has no reply to {lacking}. On id {row}: {cause}.{advice}{kept}")

    def _gather(self, interview: "Interview", query: Query) -> None:
        """See that there is a reply to each of the query's pairs."""
        if interview.is_probed and not interview.unasked(query.stripped_pairs):
            return
        try:
            with closing(self._server()) as server:
                self._ask(server, interview, query)
        finally:
            if interview.spending.replies:
                wording = f", in the wording {query.wording}" if query.wording else ""
                log.warning("%s on %s%s: %s.", self.name, query.test.record["title"], wording, interview.spending)

    def _alike(self, predictions: list[Prediction], title: str) -> tuple[list[Prediction], list[str]]:
        """A model has probabilities for all its answers or for none. Also returns any caveat on that."""
        only_labels = sum(prediction.label is not None for prediction in predictions)
        if not only_labels or not any(prediction.probabilities for prediction in predictions):
            return predictions, []
        labels = [
            Prediction(label=max(given, key=given.__getitem__)) if (given := prediction.probabilities) else prediction
            for prediction in predictions
        ]
        wording = (
            f"{self.name} has no probabilities from its server for {only_labels:,} of its answers on {title}, "
            "so only its labels are used there."
        )
        return labels, [Kind.CONTRADICTED.says(wording)]

    def _served_record(self, replies: Sequence[Reply], interview: "Interview") -> ServedRecord:
        """`replies` are one for each distinct pair."""
        record = ServedRecord(
            url=self._url,
            read_from="log-probabilities" if interview.reads_probabilities else "text",
            parameters={**interview.parameters, **self.options.get("request", {})},
            answered_as=sorted({safe_message(reply["model"]) for reply in replies} - {""}),
            requests=len(replies),
            input_tokens=_total([reply["input_tokens"] for reply in replies]),
            output_tokens=_total([reply["output_tokens"] for reply in replies]),
        )
        if "revision" in self.options:
            record["version"] = self.options["revision"]
        return record

    def predict_set(self, query: Query) -> "Predictions":
        from nlilab.models.answers.returned import from_answers
        from nlilab.models.answers.tables import Predictions
        from nlilab.models.serving.reading import final_text
        from nlilab.storage import REPLY

        title = query.test.record["title"]
        pairs = query.stripped_pairs
        interview = self._interview(query)
        self.announce([query])
        with self._kept(query.replies_folder).in_turn():
            self._gather(interview, query)
        replies = interview.replies(pairs)
        predictions, caveats = self._alike([interview.prediction(replies[pair]) for pair in pairs], title)
        table = from_answers(self.name, predictions, self.reading)
        table[REPLY] = [" ".join(final_text(replies[pair]).split())[:_LONGEST_REPLY] for pair in pairs]

        served = self._served_record(list(replies.values()), interview)
        if len(served["answered_as"]) > 1:
            models = listed(served["answered_as"][:3])
            wording = f"{self.name} stands for several models on {title}, according to the server: {models}."
            caveats.append(Kind.MIXED_MODELS.says(wording))
        prompt = self.prompt.reworded(query.wording)
        messages = prompt.messages("{premise}", "{hypothesis}")
        shown = "\n\n".join(f"{message['role']}: {message['content']}" for message in messages)
        record = ScoringRecord(
            kind=self.kind,
            source=self.source,
            served=served,
            labels=list(prompt.words),
            prompt={**asdict(prompt), "chat": True, "shown": shown},  # type: ignore[typeddict-item]
            caveats=caveats,
        )
        return Predictions(table, record)


BACKEND = ServedBackend
