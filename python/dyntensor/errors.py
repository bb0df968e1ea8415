"""The errors that DynTensor raises for bad input."""


class CompileError(Exception):
    """The model cannot be read or compiled. The message names the cause and the node."""


class RunError(Exception):
    """The model refused the inputs of one call, and stays usable."""
