"""What a user can say about a file. Command-line flags and upload fields are made from it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class ReadOptions(BaseModel):
    """Each option settles something that a file may leave open."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    label: str | None = Field(
        default=None, description="The column, or property, that holds the outcome."
    )
    id: str | None = Field(
        default=None, description="The column, or property, that holds each graph's id."
    )
    smiles: str | None = Field(default=None, description="The column that holds the SMILES.")
    format: str | None = Field(
        default=None, description="The file's format, when its suffix does not say."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="A table's decimal mark, when a number such as 1,234 hides it."
    )
    sheet: str | None = Field(default=None, description="The workbook's sheet to read.")
    labels: str | None = Field(
        default=None, description="A side table whose outcomes are joined to the graphs by id."
    )
    """The table itself as CSV or TSV text, never a path, so that no request makes a server open
    one. A client turns its user's file into this with `cfgdb.formats.rows.table_text(path)`.
    The text may run to megabytes, so a server must accept a form field of that size."""
    labels_id: str | None = Field(
        default=None, description="The side table's id column, by name or by number from 1."
    )
    dry_run: bool = Field(default=False, description="Report what would be loaded; store nothing.")
