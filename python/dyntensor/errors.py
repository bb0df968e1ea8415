"""The errors that DynTensor raises for bad input."""


class CompileError(Exception):
    """The model cannot be read or compiled. The message names the cause and the node."""


class LoadError(CompileError):
    """The file is not a compiled model, or not one for this runtime and this CPU."""


class RunError(Exception):
    """The model refused the inputs of one call, and stays usable."""
