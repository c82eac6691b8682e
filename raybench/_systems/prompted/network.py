"""A local language model in memory: loading it, and turning queries into its tokens."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import transformers

from raybench._errors import InputError
from raybench._models.architectures import architecture
from raybench._store.answer_log import Facts
from raybench._store.records import Hardware
from raybench._systems.hosting import (
    DTYPES,
    claim_device,
    describe_hardware,
    free_memory,
    loading_quietly,
    refuse_missing_weights,
)
from raybench._systems.prompted import generating, scoring
from raybench._systems.prompted.exchange import Conversation, Query, Replies, Reply, continuing
from raybench._systems.worker import Worker
from raybench._tasks.replies import CUT_SHORT
from raybench._training.device import choose_precision
from raybench._training.recipe import Precision

#: The tokens that a prompt leaves free for an answer that is scored by likelihood, at least.
_ANSWER_ROOM = 32
#: Some chat templates insert the date. A job must give the same prompts on every day.
_TODAY = datetime(2025, 1, 1)


class LocalBackend:
    def __init__(
        self, folder: Path, chat: bool | None, precision: Precision, worker: Worker
    ) -> None:
        gpu = claim_device(worker)
        with loading_quietly():
            config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                folder, trust_remote_code=False
            )
            if chat and not self._tokenizer.chat_template:
                raise InputError(
                    "`chat` is true, but the model has no chat template. Remove `chat`."
                )
            self._precision = choose_precision(precision, architecture(config.model_type), gpu=gpu)
            loader = (
                "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"
            )
            self._network, report = getattr(transformers, loader).from_pretrained(
                folder,
                dtype=DTYPES[self._precision],
                # The layers are spread over all the GPUs that the worker has.
                device_map="auto" if gpu else None,
                output_loading_info=True,
                trust_remote_code=False,
            )
        refuse_missing_weights(report["missing_keys"])
        self.is_chat = bool(self._tokenizer.chat_template) if chat is None else chat
        is_dated = self.is_chat and "strftime_now" in str(self._tokenizer.chat_template)
        #: The date that its prompts state, if they state one.
        self.date = _TODAY.isoformat() if is_dated else None
        self._is_decoder = not config.is_encoder_decoder
        # T5 has relative positions, and no limit.
        self._positions = getattr(config.get_text_config(), "max_position_embeddings", None)

    def ask(self, queries: Sequence[Query]) -> Replies:
        return self._generate(queries) if queries[0].max_new_tokens else self._score(queries)

    def facts(self) -> Facts:
        return {}

    def shown(self, conversation: Conversation) -> str:
        if not self.is_chat:
            return conversation.as_text()
        messages = conversation.as_messages()
        return str(
            self._tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, strftime_now=_TODAY.strftime
            )
        )

    def hardware(self) -> Hardware:
        return describe_hardware(self._network.device, self._precision)

    def close(self) -> None:
        del self._network
        free_memory()

    def _generate(self, queries: Sequence[Query]) -> Replies:
        most = queries[0].max_new_tokens or 0
        _, prompts, truncated = zip(
            *(self._fit(query.conversation, most) for query in queries), strict=True
        )
        stops_at_separator = self._is_decoder and not self.is_chat
        for written in generating.generate(
            self._network, self._tokenizer, prompts, most, stops_at_separator
        ):
            yield {
                at: Reply(
                    text=one.text,
                    prompt_tokens=len(prompts[at]),
                    reply_tokens=one.tokens,
                    fault=None if one.is_finished else CUT_SHORT,
                    truncated=truncated[at],
                )
                for at, one in written.items()
            }

    def _score(self, queries: Sequence[Query]) -> Replies:
        # The answers to one question come one after another, and share its prompt.
        fit = lru_cache(maxsize=1)(lambda conversation: self._fit(conversation, _ANSWER_ROOM))
        pairs, truncated = [], []
        for query in queries:
            text, prompt, was_cut = fit(query.conversation)
            pairs.append(self._with_answer(text, prompt, str(query.candidate)))
            truncated.append(was_cut)
        score = scoring.with_decoder if self._is_decoder else scoring.with_encoder_decoder
        for scores in score(self._network, pairs):
            yield {
                at: Reply(
                    log_likelihood=value,
                    prompt_tokens=len(pairs[at].prompt),
                    reply_tokens=len(pairs[at].answer),
                    truncated=truncated[at],
                )
                for at, value in scores.items()
            }

    def _with_answer(self, text: str, prompt: list[int], answer: str) -> scoring.Pair:
        if not self._is_decoder:
            return scoring.Pair(
                prompt, self._tokenizer(answer, add_special_tokens=False)["input_ids"]
            )
        # An answer's tokens are those that it has in running text, as in lm-evaluation-harness.
        whole = self._encode(text + (answer if self.is_chat else continuing(text, answer)))
        if self._positions and len(whole) > self._positions:
            raise self._too_long(text, len(whole))
        # The answer's first token may swallow the prompt's last, such as a line break.
        shared = scoring.common_length(prompt, whole[:-1])
        return scoring.Pair(whole[:shared], whole[shared:])

    def _fit(self, conversation: Conversation, room: int) -> tuple[str, list[int], bool]:
        """The prompt's text and tokens, and whether it was cut to leave `room` for the answer."""
        limit = self._positions and self._positions - (room if self._is_decoder else 0)
        was_cut = False
        while True:
            tokens = self._encode(text := self.shown(conversation))
            if limit is None or len(tokens) <= limit:
                return text, tokens, was_cut
            start, end = conversation.cuttable or (0, 0)
            cut = end - math.ceil((len(tokens) - limit) * len(text) / len(tokens))
            if cut <= start:
                raise self._too_long(conversation.prompt, len(tokens) + room)
            prompt = conversation.prompt[:cut] + conversation.prompt[end:]
            conversation, was_cut = (
                replace(conversation, prompt=prompt, cuttable=(start, cut)),
                True,
            )

    def _encode(self, text: str) -> list[int]:
        # A chat template writes the special tokens itself.
        encoded = self._tokenizer(text, add_special_tokens=not self.is_chat, verbose=False)
        return list(encoded["input_ids"]) or [self._tokenizer.eos_token_id]

    def _too_long(self, prompt: str, tokens: int) -> InputError:
        return InputError(
            f"a prompt and its answer need {tokens:,} tokens, and the model has positions for "
            f"{self._positions:,}. raybench never cuts a question or an instruction, so lower "
            f"`shots` or `max_new_tokens`. The prompt ends: {prompt[-200:]!r}"
        )
