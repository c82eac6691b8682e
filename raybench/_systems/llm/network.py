"""A local language model in memory: loading it, and turning queries into its tokens."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import torch

from raybench._errors import InputError
from raybench._reading.reader import CUT_SHORT
from raybench._reading.thinking import has_thinking
from raybench._store import Hardware
from raybench._systems.device import claim_device, describe_hardware, free_memory
from raybench._systems.llm import generating, scoring
from raybench._systems.llm.layers import require_on_gpus, speed_up
from raybench._systems.llm.loaded import LoadedLlm
from raybench._systems.llm.prompt import Prompt
from raybench._systems.llm.queries import Completion, Completions, Conversation, Query
from raybench._systems.llm.template import ChatTemplate
from raybench._systems.llm.tree import common_length
from raybench._systems.pretrained.loading import DTYPES, load_config, load_weights, precision_for
from raybench._systems.pretrained.soundness import check_tokens
from raybench._systems.worker import Worker
from raybench._tasks import Task
from raybench._training.recipe import Precision

#: A prompt leaves at least this many tokens free for an answer that is scored by likelihood.
_ANSWER_ROOM = 32
#: The tokens that a model that thinks gets beyond the default limit, if it has the positions.
THINKING_ROOM = 4096


class LocalLlm(LoadedLlm):
    """The weights are loaded only once there is a query, so stored replies are quick to read."""

    def __init__(
        self,
        log: str,
        prompt: Prompt,
        task: Task,
        worker: Worker,
        template: ChatTemplate,
        precision: Precision,
    ) -> None:
        super().__init__(log, prompt, task, worker.store)
        self._template, self._gpu = template, claim_device(worker)
        config = load_config(template.folder)
        self._precision = precision_for(config.model_type, precision, gpu=self._gpu)
        self._is_decoder = not config.is_encoder_decoder
        # T5 has relative positions, and no limit.
        self._positions = getattr(config.get_text_config(), "max_position_embeddings", None)
        self._embeddings = getattr(config.get_text_config(), "vocab_size", None)

    def complete(self, queries: Sequence[Query]) -> Completions:
        return self._generate(queries) if queries[0].max_new_tokens else self._score(queries)

    def shown(self, conversation: Conversation) -> str:
        return self._template.prompt(conversation)

    def tokenizer(self) -> Any:
        return self._template.tokenizer

    def hardware(self) -> Hardware:
        return describe_hardware(torch.device("cuda" if self._gpu else "cpu"), self._precision)

    def close(self) -> None:
        vars(self).pop("_network", None)
        free_memory()

    @cached_property
    def _network(self) -> Any:
        loader = "AutoModelForCausalLM" if self._is_decoder else "AutoModelForSeq2SeqLM"
        # On GPUs, the layers are spread over all that the worker has.
        options: dict[str, Any] = {
            "dtype": DTYPES[self._precision],
            "device_map": "auto" if self._gpu else None,
        }
        network, _ = load_weights(loader, self._template.folder, **options)
        if self._gpu:
            card = torch.cuda.get_device_properties().total_memory
            require_on_gpus(network, torch.cuda.device_count(), card)
        # A static cache would be compiled again for each shape of batch.
        network.generation_config.cache_implementation = None
        speed_up(network)
        return network

    def _generate(self, queries: Sequence[Query]) -> Completions:
        most, template = queries[0].max_new_tokens or 0, self._template
        _, prompts, truncated = zip(
            *(self._fit(query.conversation, most) for query in queries), strict=True
        )

        def reply(at: int, written: generating.Written) -> Completion:
            text, tools = template.thinking_tag + written.text, queries[at].conversation.tools
            calls = (
                tools and written.is_finished and template.calls(prompts[at], written.tokens, tools)
            )
            return Completion(
                text=calls or text,
                prompt_tokens=len(prompts[at]),
                reply_tokens=len(written.tokens),
                fault=None if written.is_finished else CUT_SHORT,
                truncated=truncated[at],
                has_thought=has_thinking(text),
            )

        by_limit: dict[int, list[int]] = {}
        for at, query in enumerate(queries):
            limit = self._room_to_think(len(prompts[at]), most) if query.has_room else most
            by_limit.setdefault(limit, []).append(at)
        stops_at_separator = self._is_decoder and not template.is_chat
        for limit, indexes in by_limit.items():
            some = [prompts[at] for at in indexes]
            for batch in generating.generate(
                self._network, template.tokenizer, some, limit, stops_at_separator
            ):
                yield {indexes[at]: reply(indexes[at], written) for at, written in batch.items()}

    def _room_to_think(self, prompt_tokens: int, most: int) -> int:
        """The limit with room to think. It is rounded down, so that prompts can share a batch."""
        left = (self._positions or math.inf) - prompt_tokens - most
        return most + int(min(THINKING_ROOM, left) // _ANSWER_ROOM * _ANSWER_ROOM)

    def _score(self, queries: Sequence[Query]) -> Completions:
        # The answers to one question come one after another, and share its prompt.
        fit = lru_cache(maxsize=1)(lambda conversation: self._fit(conversation, _ANSWER_ROOM))
        pairs, truncated = [], []
        for query in queries:
            text, prompt, was_cut = fit(query.conversation)
            pairs.append(pair := self._with_answer(text, prompt, query))
            check_tokens(max(pair.answer, default=0), self.tokenizer(), self._embeddings)
            truncated.append(was_cut)
        score = scoring.with_decoder if self._is_decoder else scoring.with_encoder_decoder
        for scores in score(self._network, pairs):
            yield {
                at: Completion(
                    log_likelihood=value,
                    prompt_tokens=len(pairs[at].prompt),
                    reply_tokens=len(pairs[at].answer),
                    truncated=truncated[at],
                )
                for at, value in scores.items()
            }

    def _with_answer(self, text: str, prompt: list[int], query: Query) -> scoring.Continuation:
        template, answer = self._template, str(query.candidate)
        if not self._is_decoder:
            tokens = template.tokenizer(answer, add_special_tokens=False)["input_ids"]
            end = [template.tokenizer.eos_token_id] if query.ends else []
            return scoring.Continuation(prompt, tokens + end)
        # An answer's tokens are those that it has in running text, as in lm-evaluation-harness.
        if template.is_chat:
            whole = template.encode(text + answer) + ([template.end_of_turn] if query.ends else [])
        else:
            whole = template.encode(text + query.continuation)
        if self._positions and len(whole) > self._positions:
            raise self._too_long(text, len(whole))
        # The answer's first token may swallow the prompt's last, such as a line break.
        shared = common_length(prompt, whole[:-1])
        return scoring.Continuation(whole[:shared], whole[shared:])

    def _fit(self, conversation: Conversation, room: int) -> tuple[str, list[int], bool]:
        """The prompt's text and tokens, and whether it was cut to leave `room` for the answer."""
        limit = self._positions and self._positions - (room if self._is_decoder else 0)
        was_cut = False
        while True:
            tokens = self._template.encode(text := self.shown(conversation))
            if limit is None or len(tokens) <= limit:
                check_tokens(max(tokens), self.tokenizer(), self._embeddings)
                return text, tokens, was_cut
            start, end = conversation.cuttable or (0, 0)
            cut = end - math.ceil((len(tokens) - limit) * len(text) / len(tokens))
            if cut <= start:
                raise self._too_long(conversation.prompt, len(tokens) + room)
            prompt = conversation.prompt[:cut] + conversation.prompt[end:]
            conversation = replace(conversation, prompt=prompt, cuttable=(start, cut))
            was_cut = True

    def _too_long(self, prompt: str, tokens: int) -> InputError:
        return InputError(
            f"a prompt and its answer need {tokens:,} tokens, and the model has positions for "
            f"{self._positions:,}. raybench never cuts a question or an instruction, so lower "
            f"`shots` or `max_new_tokens`. The prompt ends: {prompt[-200:]!r}"
        )
