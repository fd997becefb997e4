from typing import Any

class Kernel:
    def __init__(
        self,
        library: object,
        table: object,
        index: int,
        description: dict[str, Any],
        is_for_gpu: bool,
        text: str,
        /,
    ) -> None: ...
    def __call__(self, *arguments: Any, stream: Any = None, **named: Any) -> None: ...
    def pack(
        self, arguments: tuple[Any, ...], /
    ) -> tuple[int, bool, tuple[int, int, int], bytes, list[tuple[int, int, bool]]]: ...
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> dict[str, Any]: ...
    @property
    def has_stopped(self) -> bool: ...

def open_library(path: bytes, /) -> list[tuple[object, str]]: ...
