"""Python imports this module as it starts. Every version must be able to parse it."""
import os
import sys

if sys.version_info >= (3, 6):
    import muster_listen.hooks

    muster_listen.hooks.start()
elif os.path.dirname(__file__) in sys.path:
    sys.path.remove(os.path.dirname(__file__))
