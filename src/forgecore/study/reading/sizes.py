"""Resource limits that scale with the size of a file."""

from pathlib import Path

from forgecore.limits import FileLimit


def get_size_limit(limit: FileLimit, source: str | Path) -> int:
    path = Path(source)
    size = sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file())
    return min(limit.most, limit.base + limit.per_byte * size)


def check_size(count: int, limit: FileLimit, source: str | Path) -> None:
    if count > limit.base and count > (most := get_size_limit(limit, source)):
        scope = "" if most == limit.most else " for a file of its size"
        raise ValueError(f"{source} has over {most:,} {limit.what}, which is the limit{scope}.")
