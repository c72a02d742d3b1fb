"""Matching categories in engines that can only trim text and lower its case."""

import unicodedata

from deciban.credit.card import Characteristic
from deciban.credit.spelling import MISSING, category_key


def spellings_by_bin(characteristic: Characteristic) -> list[list[str]]:
    """For each bin, what a trimmed, lower-cased cell may equal."""
    places = characteristic.category_places()
    labels = [name for bin in characteristic.bins for name in bin.categories]
    found: list[set[str]] = [set() for _ in characteristic.bins]
    for text in [*places, *labels]:
        key = category_key(text)
        forms = {text, text.upper(), text.title(), text.capitalize(), f"{text}.0", f"{text}.00"}
        forms |= {unicodedata.normalize("NFD", form) for form in forms}
        for form in forms:
            if category_key(form) == key:
                # SQLite, and PostgreSQL in the C locale, lower only the letters of ASCII.
                found[places[key]] |= {form.lower(), form.encode().lower().decode()}
    found[characteristic.missing_place] |= MISSING
    return [sorted(text for text in texts if "\0" not in text) for texts in found]
