"""An MLflow model that raybench wrote. It runs without raybench, as a copy of this file."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from pyarrow import fs


class ExportedModel(PythonModel):
    def load_context(self, context: Any) -> None:
        config = context.model_config
        self.columns = config["columns"]
        folder = context.artifacts.get("export") or self._fetch(config["weights"], config["files"])
        # The same code as on an export's model card.
        code = Path(context.artifacts["code"])
        names: dict[str, Any] = {"FOLDER": folder}
        exec(compile(code.read_text(encoding="utf-8"), code, "exec"), names)
        self.answer, self.correct = names[config["function"]], names.get("correct")

    # MLflow would hold the input to any other type hint, and this takes lists too.
    def predict(self, model_input: pd.DataFrame, params: Any = None) -> Any:
        """An answer for each of a list of texts, or for each row of a table."""
        answers = (self.answer(*map(self._corrected, row)) for row in self._rows(model_input))
        return [answer.tolist() if hasattr(answer, "tolist") else answer for answer in answers]

    def _rows(self, given: Any) -> list[Any]:
        if isinstance(given, str):
            given = [given]
        elif hasattr(given, "to_pandas"):
            given = given.to_pandas()
        elif isinstance(given, dict):
            given = pd.DataFrame(
                given if any(map(pd.api.types.is_list_like, given.values())) else [given]
            )
        if isinstance(given, pd.DataFrame):
            given = given.to_dict("records")
        rows = [row if isinstance(row, dict) else {self.columns[0]: row} for row in given]
        for number, row in enumerate(rows, 1):
            for name in self.columns:
                if not _is_text(row.get(name), may_be_words=name == "tokens"):
                    other = ", or a list of texts" if len(self.columns) == 1 else ""
                    raise ValueError(
                        f"Row {number} has no text in the column {name!r}. "
                        f"Give a table with the columns {self.columns}{other}."
                    )
        return [[row[name] for name in self.columns] for row in rows]

    def _corrected(self, text: Any) -> Any:
        if not self.correct:
            return text
        return self.correct(text if isinstance(text, str) else " ".join(text))

    def _fetch(self, location: str, sizes: dict[str, int]) -> str:
        """A folder on this machine that holds the weights, which lie in a raybench store."""
        system, root = (
            fs.FileSystem.from_uri(location)
            if "://" in location
            else (fs.LocalFileSystem(), location)
        )
        found = system.get_file_info([f"{root}/{name}" for name in sizes])
        if [file.size for file in found] != list(sizes.values()):
            raise FileNotFoundError(
                f"This model's weights are gone from {location}, or this machine cannot see that "
                "store. If it has moved, run `raybench ui` on it. If it lies elsewhere here, give "
                "`model_config={'weights': FOLDER}`."
            )
        if isinstance(system, fs.LocalFileSystem):
            return str(root)
        self._copy = TemporaryDirectory(prefix="raybench-")
        for name in sizes:
            (target := Path(self._copy.name, name)).parent.mkdir(parents=True, exist_ok=True)
            fs.copy_files(f"{root}/{name}", str(target), source_filesystem=system)
        return self._copy.name


def _is_text(value: Any, *, may_be_words: bool) -> bool:
    is_list = may_be_words and pd.api.types.is_list_like(value)
    return isinstance(value, str) or (is_list and all(isinstance(word, str) for word in value))


set_model(ExportedModel())
