"""Why a file is not read, and what to do about it."""

from hwpgt.errors import DocumentError

_SAVE_AGAIN = "open it in Hancom Office and save it again as HWP or HWPX"
_FETCH_AGAIN = "download or copy it again"
_MESSAGES = {
    "empty": f"the file is empty; {_FETCH_AGAIN}",
    "web_page": "this is a web page, probably a failed download; download the document again",
    "password": "the document is encrypted; remove its password in Hancom Office and save a copy",
    "certificate": "the document is encrypted with a certificate; ask its owner for a plain copy",
    "drm": "the document is locked by DRM; have it released in your DRM client, then try again",
    "archive_password": "the ZIP archive has a password; unpack it first",
    "archive_method": "the ZIP archive uses an unusual compression method; unpack it first",
    "hwp3": f"HWP 3 and older files are not supported; {_SAVE_AGAIN}",
}


def refusal(code: str) -> DocumentError:
    return DocumentError(code, _MESSAGES[code])


def not_hwp(what: str) -> DocumentError:
    return DocumentError("not_hwp", f"this is {what}; give an HWP, HWPX or HWPML document")


def truncated(what: str) -> DocumentError:
    return DocumentError("truncated", f"the file is cut short ({what}); {_FETCH_AGAIN}")


def damaged(what: str) -> DocumentError:
    return DocumentError(
        "damaged", f"the file is damaged ({what}); {_FETCH_AGAIN}, or {_SAVE_AGAIN}"
    )


def unsafe_xml() -> DocumentError:
    message = f"its XML declares entities or outside references, which are not read; {_SAVE_AGAIN}"
    return DocumentError("unsafe_xml", message)


def too_large(what: str, advice: str = "split the document") -> DocumentError:
    return DocumentError("too_large", f"{what}, which is past the limit; {advice}")
