"""Find duplicate Chinese questions.

The public names are in `__init__.pyi`. They load on first use, so `dedup --help` stays quick.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
