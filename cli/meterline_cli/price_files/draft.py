"""A price book that has been read from a file and not yet checked."""

import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from meterline_pricing.book import PriceBook

_ENTRY = re.compile(r"\b(?:prices|discounts|surcharges)\.\d+")


class PriceFileError(Exception):
    """The message names the row or line, and the cause."""


@dataclass
class Draft:
    book: dict[str, Any] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)
    """Where in the file each entry is: `prices.0` may be `row 4`."""

    def checked(self) -> PriceBook:
        try:
            return PriceBook.model_validate(self.book)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, each['loc']))}: {each['msg'].removeprefix('Value error, ')}"
                for each in error.errors()[:10]
            )
            raise PriceFileError("; ".join(map(self._in_the_file, faults))) from None

    def _in_the_file(self, fault: str) -> str:
        placed = _ENTRY.sub(lambda entry: self.places.get(entry[0], entry[0]), fault)
        return re.sub(r"^(\w+ \d+)\.", r"\1, ", placed).removeprefix(": ")
