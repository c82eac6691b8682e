"""The SQLite file that holds the mirror for a user with no MLflow server."""

import sqlite3
import uuid
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from raybench._console import warn
from raybench._store import Store, mlflow_access


@dataclass(frozen=True)
class Database:
    path: Path

    @classmethod
    def of(cls, store: Store) -> "Database":
        return cls(mlflow_access.own_database(store))

    @property
    def uri(self) -> str:
        return mlflow_access.database_uri(self.path)

    @property
    def artifacts_uri(self) -> str:
        return self.path.with_name("mlflow").as_uri()

    def prepare(self) -> None:
        """Make the database if it is missing or damaged, and mend it if the store has moved."""
        from raybench._tracking import internals

        if self.path.exists() and self._is_damaged():
            self._set_aside()
        if not self.path.exists():
            self._create()
        internals.move_artifacts(self.path, self.artifacts_uri)
        internals.close_connections(self.uri)

    def _is_damaged(self) -> bool:
        try:
            with closing(sqlite3.connect(self.path)) as connection:
                # To SQLite, an empty file is a sound database with no tables.
                has_tables = connection.execute("SELECT 1 FROM sqlite_master").fetchone()
                [verdict] = connection.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.OperationalError:
            # The file is locked or we lack permission. That does not mean that it is damaged.
            raise
        except sqlite3.DatabaseError:
            return True
        return not has_tables or verdict != "ok"

    def _set_aside(self) -> None:
        """It is kept, since it may hold notes or runs of the user's own."""
        # Another driver may just have moved it.
        with suppress(FileNotFoundError):
            kept = self.path.replace(self.path.with_name("mlflow.db.damaged"))
            warn(f"{self.path} was damaged, and is rebuilt from the store. It is kept as {kept}.")

    def _create(self) -> None:
        """Two processes that build one database crash, so each builds its own and one is kept."""
        from raybench._tracking import internals

        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f"mlflow-{uuid.uuid4().hex}.db")
        try:
            internals.create_database(draft, self.artifacts_uri)
            if not self.path.exists():
                draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)
