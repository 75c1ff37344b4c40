"""Waits for a runner to be imported. Every Python process loads this module, so it imports little."""
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any, Callable, Dict, Optional

FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
KIT = os.path.dirname(FOLDER)


def listening() -> bool:
    """Is false once a runner has started, in this process or above it."""
    return os.environ.get("MUSTER_TESTS") == KIT


def add_plugin(config: "Any") -> None:
    config.default_plugins = tuple(config.default_plugins) + ("muster_listen.pytest_plugin",)


def watch_unittest(runner: "Any") -> None:
    from muster_listen import unittest_runner

    unittest_runner.install(runner)


def pass_on(_: "Any") -> None:
    """Keeps the listener in the environments that tox and nox make."""
    import subprocess

    start: "Any" = subprocess.Popen.__init__

    def start_listened(self: "Any", *args: "Any", **options: "Any") -> None:
        if options.get("env") is not None and listening():
            own = options["env"].get("PYTHONPATH")
            path = FOLDER + os.pathsep + own if own else FOLDER
            options["env"] = dict(options["env"], MUSTER_TESTS=KIT, PYTHONPATH=path)
        start(self, *args, **options)

    setattr(subprocess.Popen, "__init__", start_listened)


class Finder:
    """Calls a function with a module once that has been imported."""

    def __init__(self) -> None:
        self.waiting: "Dict[str, Callable[[Any], None]]" = {
            "_pytest.config": add_plugin, "unittest.runner": watch_unittest, "tox": pass_on, "nox": pass_on,
        }

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Optional[ModuleSpec]":
        then = self.waiting.pop(name, None)
        if then is None:
            return None
        import importlib.util

        spec = importlib.util.find_spec(name)
        loader: "Any" = spec and spec.loader
        if type(loader).__name__ != "SourceFileLoader":  # the others serve many modules
            return spec
        execute = loader.exec_module

        def execute_and_tell(module: "Any") -> None:
            del loader.exec_module
            execute(module)
            try:
                if then is not None:
                    then(module)
            except Exception:  # a version that is not understood goes unheard
                pass

        loader.exec_module = execute_and_tell
        return spec


def start() -> None:
    if listening():
        sys.meta_path.insert(0, Finder())
    # This folder hides any other sitecustomize, which must still run.
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)
