"""Loading a pretrained model with transformers. A repository's own code is never run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from raybench._errors import InputError
from raybench._systems.pretrained.architectures import architecture
from raybench._training.device import choose_precision
from raybench._training.recipe import Precision
from raybench._wording import listing

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@contextmanager
def loading_quietly() -> Iterator[None]:
    """Without the bars and reports that transformers prints, which an audit's user would see."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except OSError as error:
        # The files are already local, so an OSError with no errno is how transformers says that one
        # is invalid.
        if error.errno:
            raise
        raise InputError(f"the model cannot be loaded: {error}") from error
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


@loading_quietly()
def load_config(folder: Path) -> Any:
    return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)


@loading_quietly()
def load_tokenizer(folder: Path, **options: Any) -> Any:
    return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False, **options)


@loading_quietly()
def load_weights(
    class_name: str,
    folder: Path,
    may_be_new: Callable[[Any, str], bool] = lambda network, weight: False,
    **options: Any,
) -> tuple[Any, dict[str, Any]]:
    """The network and transformers' report, which is all that tells of weights it left random."""
    network, report = getattr(transformers, class_name).from_pretrained(
        folder, output_loading_info=True, trust_remote_code=False, **options
    )
    if missing := sorted(name for name in report["missing_keys"] if not may_be_new(network, name)):
        raise InputError(
            f"the model has no trained weights for {listing(missing)}. "
            "Save it again with `save_pretrained`, from the model itself and not a wrapper."
        )
    return network, report


def precision_for(model_type: str, requested: Precision, *, gpu: bool) -> Precision:
    overflows = architecture(model_type).overflows_fp16
    return choose_precision(requested, gpu=gpu, overflows_fp16=overflows)
