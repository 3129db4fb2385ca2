"""The base of everything that a run file holds."""

from pydantic import BaseModel, ConfigDict


class Stored(BaseModel):
    # By default pydantic writes inf and NaN as null, which it then refuses to read as a float.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")
