"""LeRobot's Parquet files, with the names of columns and tasks from the data set's `meta/` folder."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pace.demonstrations.request import Request
from pace.demonstrations.table import Table, check_size, is_label, no_key

STATE = "observation.state"


def read_parquet(path: Path, request: Request) -> Iterator[Table]:
    import pyarrow as pa
    import pyarrow.parquet

    key = request.key or STATE
    with pyarrow.parquet.ParquetFile(path) as file:
        kinds = {field.name: field.type for field in file.schema_arrow}
        numeric = pa.types.is_floating, pa.types.is_integer
        lists = [
            name
            for name, kind in kinds.items()
            if pa.types.is_nested(kind) and any(test(getattr(kind, "value_type", kind)) for test in numeric)
        ]
        if key not in lists:
            raise no_key(key, lists, request)
        labels = [name for name, kind in kinds.items() if is_label(name) and not pa.types.is_nested(kind)]
        check_size(max(_count_values(file.metadata, key, list(kinds)), file.metadata.num_rows * 8))
    with pyarrow.parquet.ParquetFile(path, read_dictionary=labels) as file:  # a task's text is then held only once
        table = file.read([key, *labels])
    rows = table[key].combine_chunks()
    if not len(rows) or rows.null_count or len(rows.value_lengths().unique()) != 1:
        raise ValueError(f"{key} has no rows, or rows of different lengths")
    values = rows.flatten().to_numpy(zero_copy_only=False).reshape(len(rows), -1)
    names, tasks = _meta(path, key)
    columns = {name: table[name].to_numpy() for name in labels}
    yield Table(values, names if len(names) == values.shape[1] else (), columns, tasks)


def _count_values(metadata: Any, key: str, columns: list[str]) -> int:
    """Count from the footer, since a few kilobytes can unpack to gigabytes."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    parts = (group.column(index) for group in groups for index in range(group.num_columns))
    others = tuple(f"{name}." for name in columns if name.startswith(f"{key}."))
    paths = ((f"{part.path_in_schema}.", part.num_values) for part in parts)
    return sum(count for path, count in paths if path.startswith(f"{key}.") and not path.startswith(others))


def _meta(path: Path, key: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """Return the names of `key`'s columns, and each task index's name. Files lie in `data/chunk-000/`."""
    meta = next((folder / "meta" for folder in path.absolute().parents[:3] if (folder / "meta").is_dir()), None)
    if meta is None:
        return (), {}
    try:
        info = json.loads((meta / "info.json").read_bytes()) if (meta / "info.json").exists() else {}
        return _flatten(info.get("features", {}).get(key, {}).get("names") or []), _tasks(meta)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"its info or tasks in {meta} are damaged ({error!r})") from None


def _flatten(names: Any) -> tuple[str, ...]:
    """Names come as a list, as lists within a list or under keys such as `motors`, or as a map to indices."""
    if isinstance(names, dict):
        indexed = all(isinstance(value, int) for value in names.values())
        names = sorted(names, key=names.__getitem__) if indexed else list(names.values())
    return tuple(name for part in names for name in _flatten(part)) if isinstance(names, list) else (str(names),)


def _tasks(meta: Path) -> dict[str, str]:
    import pyarrow.parquet

    rows = []
    if (lines := meta / "tasks.jsonl").exists():  # v2.1
        rows = [json.loads(line) for line in lines.read_bytes().splitlines() if line.strip()]
    elif (table := meta / "tasks.parquet").exists():  # v3, where the names are a pandas index
        rows = pyarrow.parquet.read_table(table).to_pylist()
    return {
        str(row["task_index"]): str(row.get("task", row.get("__index_level_0__", row["task_index"]))) for row in rows
    }
