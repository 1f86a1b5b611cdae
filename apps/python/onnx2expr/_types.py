"""Types that the annotations share."""

import os
from typing import Any, Protocol, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


class ApplicationPackage(Protocol):
    """pyvespa's."""

    def to_files(self, root: Any) -> None: ...
