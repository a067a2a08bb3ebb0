"""The optional packages, which only some commands need, and the extra that installs each."""

from importlib import import_module

from hwpgt.errors import HwpgtError

_EXTRA_OF_MODULE = {
    "transformers": "transformers",
    "tokenizers": "transformers",
    "huggingface_hub": "transformers",
    "pandas": "pandas",
    "pdf2image": "poppler",
}


def require(module: str, needed_by: str) -> None:
    """Raise an HwpgtError that names the extra to install, unless `module` can be imported."""
    try:
        import_module(module)
    except ImportError as error:
        raise HwpgtError(
            f"{needed_by} needs the optional package {module} ({error}). "
            f"Install it with `pip install 'hwpgt[{_EXTRA_OF_MODULE[module]}]'`."
        ) from error
