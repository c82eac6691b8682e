"""The tasks that a job can name."""

from raybench._tasks.base import Task
from raybench._tasks.classification import Classification
from raybench._tasks.generation import Generation
from raybench._tasks.multilabel import Multilabel
from raybench._tasks.multiple_choice import MultipleChoice
from raybench._tasks.ner import NamedEntities
from raybench._tasks.qa import QuestionAnswering
from raybench._tasks.regression import Regression
from raybench._tasks.retrieval import Retrieval
from raybench._tasks.structured import Structured
from raybench._tasks.summarization import Summarization

TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        Classification(),
        Multilabel(),
        Regression(),
        NamedEntities(),
        QuestionAnswering(),
        Summarization(),
        MultipleChoice(),
        Generation(),
        Structured(),
        Retrieval(),
    )
}
