"""`python -m benchmarks [NAME ...]` measures floatviz beside its peers and its targets."""

import importlib
import pkgutil
import sys

import benchmarks


def main(names):
    for name in names or [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]:
        if name in ("__main__", "measure"):
            continue
        module = importlib.import_module(f"benchmarks.{name}")
        print(f"\n### {module.__doc__.splitlines()[0].rstrip('.')}\n")
        print("| Work | Measured | Target | Met |\n|---|---|---|---|")
        for row in module.run():
            met = {True: "yes", False: "**no**", None: ""}[row.met]
            print(f"| {row.work} | {row.measured} | {row.target} | {met} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
