"""The tools. Importing this package declares them all; docs/reference/tools.md lists them."""

from importlib import import_module
from pkgutil import walk_packages

for _module in walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)
