"""The package's own exceptions. A wrong argument raises TypeError, ValueError or OverflowError."""


class Error(RuntimeError):
    """The base of the others."""


class BuildError(Error):
    """The source did not compile, or there is no compiler. The text holds the diagnostics."""


class LoadError(Error):
    """The file is not a library that this package can open."""


class LaunchError(Error):
    """CUDA refused a launch."""


class EmulatorFault(Error):  # noqa: N818 - the emulator's word for what it finds
    """The emulator found a race, a bad access or a deadlock. Load the library again to go on."""
