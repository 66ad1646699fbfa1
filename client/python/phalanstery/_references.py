"""Keeps a global that is part of another one object in a worker too, as a default argument may be.

The pickle of the outer one has the name and the version of the inner one's definition. It refers
only to globals that the program had set before it. Otherwise a list would change with the variable
of each loop over it.
"""
from __future__ import annotations

import enum
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._guards import CONSTANTS, is_pickled_by_name
from ._pickler import GlobalPickler, is_transient
from ._rebuild import main_globals

if TYPE_CHECKING:
    from ._definitions import Definition


def has_identity(item: Any) -> bool:
    """Whether two pickles of it would load as two objects, and a program could tell."""
    return not (type(item) in CONSTANTS or type(item) in (tuple, frozenset)
                or isinstance(item, (type, enum.Enum)) or is_pickled_by_name(item))


class References:
    """Decides, for the pickle of one global, which of its objects are other definitions."""

    def __init__(self, name: str, is_guarded: bool, define: Callable[[str], Definition]) -> None:
        self.name = name
        self.is_guarded = is_guarded
        self.define = define
        self.items = list(main_globals().items())
        self.ids = {id(item) for _, item in self.items if type(item) not in CONSTANTS}
        self.found: dict[int, tuple[str, int] | None] = {}
        self.used: dict[str, Definition] = {}
        self.contains: set[str] = set()

    def of(self, item: Any) -> tuple[str, int] | None:
        if id(item) not in self.ids:
            return None
        if id(item) not in self.found:
            self.found[id(item)] = self.find(item) if has_identity(item) else None
        return self.found[id(item)]

    def find(self, item: Any) -> tuple[str, int] | None:
        """Globals that contain each other stay copies, which are each whole."""
        names = [name for name, value in self.items
                 if name == self.name or value is item and not is_transient(name)]
        self.contains.update(names)
        if not names or names[0] == self.name:
            return None
        other = self.define(names[0])
        is_alias = main_globals().get(self.name) is item
        if other.error or self.name in other.contains and not is_alias:
            return None
        if self.is_guarded and other.guards is None:  # it is only in an annotation or the like
            return None
        self.used[names[0]] = other
        self.contains |= other.contains
        return names[0], other.version


class DefinitionPickler(GlobalPickler):
    def __init__(self, file: Any, *, references: References, **options: Any) -> None:
        self.references = references
        super().__init__(file, **options)

    def persistent_id(self, item: Any) -> tuple[str, int] | None:
        return self.references.of(item)
