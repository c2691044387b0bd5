"""Where the files that ship with Voltleaf are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# A wheel holds the assets inside this package; a checkout holds them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"
STUDIES = ASSETS / "studies"
