"""What a vision-language model is asked, both in an export for fine-tuning and by `predict`."""

NO_TABLE = "There is no table."
"""This is the answer for a page that has none."""
_FORMS = {
    "html": ("an", "HTML", "<table>, with rowspan and colspan for merged cells"),
    "otsl": ("an", "OTSL", "table, between <otsl> and </otsl>"),
    "markdown": ("a", "Markdown", "table, or as an HTML <table> if it has merged cells"),
}


def prompt_for(answer: str, is_page: bool) -> str:
    """`answer` is "html", "otsl" or "markdown"."""
    article, name, details = _FORMS[answer]
    subject = (
        f"each table on this page as {article}" if is_page else "the table in this image as one"
    )
    return (
        f"Transcribe {subject} {name} {details}. Keep blank cells. Copy all text exactly as "
        f"printed, with signs such as △ and units. Answer with the {name} only."
    )
