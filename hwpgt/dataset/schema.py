"""The Parquet columns. docs/dataset.md says what each means."""

import pyarrow as pa

FORMAT_VERSION = 4
MANIFEST = "dataset.json"
CROP_MARGIN_PT = 4.0

BOX = pa.list_(pa.float64())
IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
CELL = pa.struct(
    [
        ("row", pa.int32()),
        ("col", pa.int32()),
        ("row_span", pa.int32()),
        ("col_span", pa.int32()),
        ("text", pa.string()),
        ("superscripts", pa.list_(pa.list_(pa.int32()))),
        ("header", pa.bool_()),
        ("flags", pa.list_(pa.string())),
        ("box", BOX),
        ("role", pa.string()),
    ]
)
WORD = pa.struct([("text", pa.string()), ("box", BOX), ("cell", pa.int32())])
ENTITY = pa.struct(
    [
        ("label", pa.string()),
        ("words", pa.list_(pa.int32())),
        ("text", pa.string()),
        ("superscripts", pa.list_(pa.list_(pa.int32()))),
        ("box", BOX),
    ]
)
LINK = pa.struct([("source", pa.int32()), ("target", pa.int32()), ("kind", pa.string())])
EDITION = pa.struct([("origin", pa.string()), ("variant", pa.string()), ("key", pa.string())])
GRID = pa.struct([("n_rows", pa.int32()), ("n_cols", pa.int32()), ("cells", pa.list_(CELL))])

# With this, Hugging Face `datasets` decodes the column as a picture.
IMAGE_METADATA = {"huggingface": '{"info": {"features": {"image": {"_type": "Image"}}}}'}

DOCUMENTS = pa.schema(
    [
        ("path", pa.string()),
        ("sha256", pa.string()),
        ("status", pa.string()),
        ("reason", pa.string()),
        ("split", pa.string()),
        ("n_tables", pa.int32()),
        ("duplicate_of", pa.string()),
        ("print_path", pa.string()),
        ("print_sha256", pa.string()),
        ("editions", pa.list_(EDITION)),
        ("failed_key", pa.string()),
        ("fingerprint", pa.list_(pa.uint32())),
    ]
)

TABLES = pa.schema(
    [
        ("table_id", pa.string()),
        ("source", pa.string()),
        ("sha256", pa.string()),
        ("table_index", pa.int32()),
        ("fragment", pa.int32()),
        ("n_fragments", pa.int32()),
        ("origin", pa.string()),
        ("variant", pa.string()),
        ("kind", pa.string()),
        ("ruling", pa.string()),
        ("split", pa.string()),
        ("parent_index", pa.int32()),
        ("has_nested", pa.bool_()),
        ("page_id", pa.string()),
        ("page", pa.int32()),
        ("box_pt", BOX),
        ("dpi", pa.int32()),
        ("n_rows", pa.int32()),
        ("n_cols", pa.int32()),
        ("cells", pa.list_(CELL)),
        ("words", pa.list_(WORD)),
        ("caption", pa.string()),
        ("unit", pa.string()),
        ("html", pa.string()),
        ("image", IMAGE),
        ("entities", pa.list_(ENTITY)),
        ("links", pa.list_(LINK)),
        ("undecided", pa.string()),
        ("native_cells", pa.list_(CELL)),
        ("review", pa.string()),
        ("drafted_by", pa.string()),
        ("replaced", pa.string()),
    ],
    IMAGE_METADATA,
)

REJECTS = pa.schema(
    [
        ("source", pa.string()),
        ("sha256", pa.string()),
        ("table_index", pa.int32()),
        ("fragment", pa.int32()),
        ("origin", pa.string()),
        ("variant", pa.string()),
        ("reason", pa.string()),
        ("detail", pa.string()),
        ("n_rows", pa.int32()),
        ("n_cols", pa.int32()),
        ("page", pa.int32()),
        ("box_pt", BOX),
        ("table_id", pa.string()),
        ("withheld", pa.string()),
        ("image", IMAGE),
    ]
)

PAGES = pa.schema(
    [
        ("page_id", pa.string()),
        ("source", pa.string()),
        ("sha256", pa.string()),
        ("origin", pa.string()),
        ("variant", pa.string()),
        ("split", pa.string()),
        ("page", pa.int32()),
        ("dpi", pa.int32()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        (
            "tables",
            pa.list_(
                pa.struct(
                    [
                        ("table_id", pa.string()),
                        ("kind", pa.string()),
                        ("nested", pa.bool_()),
                        ("box", BOX),
                        ("crop_box", BOX),
                    ]
                )
            ),
        ),
        ("ignore", pa.list_(BOX)),
        ("image", IMAGE),
    ],
    IMAGE_METADATA,
)

FOLDERS = {"documents": DOCUMENTS, "tables": TABLES, "rejects": REJECTS, "pages": PAGES}

ADDED_COLUMNS = {
    "tables": {
        "entities", "links", "undecided", "native_cells", "review", "drafted_by", "replaced"
    },
    "rejects": {"table_id", "withheld", "image"},
}  # fmt: skip
"""These came after the first format, and are null in the rows of a format that lacked them."""
