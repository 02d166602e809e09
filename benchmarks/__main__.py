"""python -m benchmarks [NAME ...]. It exits non-zero if a target is missed."""

import subprocess
import sys

USUAL = """reads unread finding brief live changes sync importing commands jobs views ops pdf
    ranking kinds asks questions""".split()
LONG = ["imap", "loads", "nodes", "soak", "million"]


def main(names: list[str]) -> int:
    if unknown := set(names) - {*USUAL, *LONG}:
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {' '.join(USUAL + LONG)}.")
    missed = []
    for name in names or USUAL:
        print(f"\n## {name}", flush=True)
        # A process each, or one would count the memory that another left behind.
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            missed.append(name)
    print(f"\nMissed a target: {', '.join(missed)}." if missed else "\nAll targets are met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
