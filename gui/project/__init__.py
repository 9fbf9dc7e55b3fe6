from typing import Any


def install(host: Any) -> None:
    pass
