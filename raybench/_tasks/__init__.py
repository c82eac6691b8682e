"""The tasks. Each knows its columns, how its labels follow noise, and its metrics."""

from raybench._tasks.base import (
    LOSSES,
    OWN,
    RIGHT,
    BestConstant,
    Example,
    Task,
    each_row,
    replace_column,
)
from raybench._tasks.catalogue import TASKS
from raybench._tasks.conversations import (
    BETWEEN_TURNS,
    as_lines,
    content_of,
    last_turn,
    messages_of,
    users_text,
    with_users_text,
)
from raybench._tasks.json_matching import ANY_OF
from raybench._tasks.multiple_choice import NO_CHOICE
from raybench._tasks.out_of_scope import TOP_LABEL
from raybench._tasks.replies import USAGE, answers_table, distinct_requests
from raybench._tasks.retrieval import DEPTH, ITSELF
from raybench._tasks.scoring import Scoring, is_a_metric, scored_task
from raybench._tasks.structured import COPIED, FAILURES
from raybench._tasks.tags import TAG, type_of, types_of
from raybench._tasks.tools import as_tools, with_plain_names
from raybench._tasks.unlabelled import AGREEMENT, Unlabelled
from raybench._tasks.words import HARD_TO_SPLIT, UNSPACED_LETTER, UNSPACED_RUN, WORD
