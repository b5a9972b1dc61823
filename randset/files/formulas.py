"""Keeping labels from running as formulas when a spreadsheet opens a CSV file."""

import pyarrow as pa
import pyarrow.compute as pc

from randset.files.text import holds

# Leading apostrophes count, so that protecting a label can always be undone.
_FORMULA = r"'*\s*[=+\-@]"
_SIGNED_NUMBER = r"^[+-]\d+(\.\d+)?$"


def protect(labels: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before each label that a spreadsheet would evaluate."""
    guarded = pc.replace_substring_regex(labels, f"^({_FORMULA})", r"'\1")
    return pc.if_else(pc.match_substring_regex(labels, _SIGNED_NUMBER), labels, guarded)


def unprotect(labels: pa.ChunkedArray) -> pa.ChunkedArray:
    """Undo `protect`."""
    if not any(holds(chunk.buffers()[2], "'") for chunk in labels.chunks):
        return labels
    return pc.replace_substring_regex(labels, f"^'({_FORMULA})", r"\1")
