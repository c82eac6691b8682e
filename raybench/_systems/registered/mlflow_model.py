"""The function that answers for an MLflow model. Importing this loads the model."""

import json
import os
from typing import Any

import mlflow.pyfunc
import numpy as np
import pandas as pd

_MODEL = mlflow.pyfunc.load_model(os.environ["RAYBENCH_MLFLOW_MODEL"], suppress_warnings=True)
_ROLES = json.loads(os.environ["RAYBENCH_MLFLOW_ROLES"])


def predict(*columns: list[Any]) -> Any:
    answers = _MODEL.predict(_as_its_signature_says(dict(zip(_ROLES, columns, strict=False))))
    if not isinstance(answers, pd.DataFrame):
        return answers
    return answers.iloc[:, 0] if len(answers.columns) == 1 else answers.to_dict("records")


def _as_its_signature_says(inputs: dict[str, list[Any]]) -> Any:
    schema, (first, *others) = _MODEL.metadata.get_input_schema(), inputs.values()
    if schema and schema.is_tensor_spec():
        table = np.array([first, *others], schema.inputs[0].type).T
        return table if others or len(schema.inputs[0].shape) > 1 else table[:, 0]
    if not schema or not schema.has_input_names():
        return pd.DataFrame(inputs) if others else first
    # Columns with other names than the task's take the inputs in order.
    names = schema.required_input_names()
    if len(names) == len(inputs) and inputs.keys().isdisjoint(names):
        return pd.DataFrame(dict(zip(names, inputs.values(), strict=True)))
    return pd.DataFrame(inputs)
