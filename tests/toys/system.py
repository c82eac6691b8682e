"""A system that gives one label to every text with a question mark."""

from dataclasses import dataclass

from raybench._systems.base import About, Loaded, ModelSpec, Needs, System


@dataclass(frozen=True)
class Punctuation(System):
    kind, needs = "punctuation", Needs.CORE

    question: str

    @property
    def about(self):
        return About(source="a rule", revision="1")

    def load(self, task, worker):
        return LoadedPunctuation(self.question)


@dataclass
class LoadedPunctuation(Loaded):
    question: str

    def ask(self, requests):
        labels = (self.question if "?" in request["text"] else "other" for request in requests)
        yield {at: {"prediction": label} for at, label in enumerate(labels)}


class PunctuationSpec(ModelSpec):
    systems = (Punctuation,)

    question: str

    @classmethod
    def accepts(cls, keys, task):
        return "question" in keys

    def reference(self, task):
        return self.question

    def resolve(self, request):
        return Punctuation(self.question)
