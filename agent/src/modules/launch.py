"""Runs the module named by the first argument. With no argument, prints where ansible-core is."""

import sys

# `python -c` searches the working folder first, where anyone may have left a `json.py`.
sys.path[:] = [folder for folder in sys.path if folder]


def main() -> None:
    import importlib
    import os
    import runpy

    package = os.path.dirname(importlib.import_module("ansible.module_utils").__path__[0])
    del sys.argv[0]
    if not sys.argv:
        print(package)
        return
    folder, file = os.path.split(sys.argv[0])
    if folder != os.path.join(package, "modules"):
        runpy.run_path(sys.argv[0], run_name="__main__")
        return
    # A module such as `apt` needs these two to start itself again under the system's Python.
    name = "ansible.modules." + os.path.splitext(file)[0]
    known = {"_module_fqn": name, "_modlib_path": os.path.dirname(package)}
    runpy.run_module(name, init_globals=known, run_name="__main__", alter_sys=True)


main()
