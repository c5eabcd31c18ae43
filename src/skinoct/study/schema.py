"""What provenance.json must hold before a results folder can be reviewed, analysed or exported."""

from typing import Any

from pydantic import BaseModel, Field, PositiveInt, ValidationError

from skinoct.io.reading import Reading
from skinoct.scan import Calibration


class Failed(BaseModel, strict=True):
    path: str
    relative_path: str
    fields: dict[str, str]
    from_name: list[str] = []


class Measured(Failed):
    folder: str
    sha256: str
    edits: str
    shape: list[PositiveInt] = Field(min_length=3, max_length=3)


class Model(BaseModel, strict=True):
    name: str
    source: str
    method: str
    sha256: str
    changes: dict[str, str]
    landmarks: dict[str, Any]


class Provenance(BaseModel, strict=True):
    skinoct_version: str
    created: str
    despeckle: str
    libraries: dict[str, str]
    model: Model


def check(provenance: dict[str, Any]) -> None:
    """Raises ValueError, LookupError or TypeError."""
    try:
        if provenance["scans"]:
            Provenance.model_validate(provenance).model.landmarks["name"]
        for record in provenance["scans"].values():
            (Measured if "folder" in record else Failed).model_validate(record)
            if "folder" in record:
                Reading.from_json(record["reading"])
                Calibration.from_json(record["calibration"])
            elif not isinstance(record["error"], str):
                raise TypeError("a scan's error is not text")
    except ValidationError as error:
        raise ValueError("{loc[0]}: {msg}".format(**error.errors()[0])) from None
