"""The build writes this module."""

COMMAND: str  # the path of `phalanstery`, from this folder
