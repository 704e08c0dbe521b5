"""Writes headers that stand for other people's code bases into a folder, for .ci/hosts.

Usage: host_names.py FOLDER PACKAGES FLAGS..., where PACKAGES holds the hosts' unpacked Debian
packages and FLAGS let g++ compile the library's dependencies.
"""

import re
import subprocess
import sys
from pathlib import Path

LIBRARY = Path("include/constgrad")
HEADERS = sorted([*LIBRARY.rglob("*.hpp"), *LIBRARY.rglob("*.cuh")])
C_LIBRARY = "ctype.h errno.h inttypes.h limits.h math.h stdarg.h stdio.h stdlib.h string.h".split()

# Declarations that get in the way of a lookup. A variable or class turns off argument-dependent
# lookup, and a class template makes a following < a bracket. The functions fail to compile as soon
# as a call considers them, with or without template arguments, even if it would not choose them.
GLOBALS = {
    "variables": "extern int {0};",
    "classes": "template <class> struct {0};",
    "functions": "template <class... X> OwnTrap<X...>::type {0}(X&&...); "
    "template <auto, auto..., class... X> OwnTrap<X...>::type {0}(X&&...); "
    "template <class, class, class..., class... X> OwnTrap<X...>::type {0}(X&&...); "
    "template <class, auto..., class... X> OwnTrap<X...>::type {0}(X&&...); "
    "template <auto, class, class..., class... X> OwnTrap<X...>::type {0}(X&&...);",
}
TRAP = """template <class... X> struct OwnTrap {
  static_assert(sizeof...(X) < 0, "This call finds the user's global functions. Qualify it.");
};
"""
# The standard library finds these by their arguments, as the standard tells it to.
CUSTOMISATION_POINTS = {"get", "swap", "begin", "end"}


def includes(names: list[str]) -> str:
    return "".join(f"#include <{name}>\n" for name in names)


def macros_after(headers: list[str], compiler: list[str]) -> set[str]:
    command = [*compiler, "-w", "-E", "-dM", "-"]
    return set(subprocess.check_output(command, input=includes(headers), text=True).splitlines())


def name_of(definition: str) -> str:
    return re.split(r"[ (]", definition)[1]


def host_macros(packages: Path) -> list[str]:
    """The definitions that each host's headers add to those of its C library."""
    qt = next(packages.glob("usr/include/*/qt6"))
    board = packages / "usr/share/arduino/hardware/arduino/avr"
    hosts = {
        "windows.h": "-xc --target=x86_64-w64-mingw32 -nostdlibinc "
        f"-idirafter{packages}/usr/share/mingw-w64/include",
        "QtCore/QtCore": f"-xc++ -std=c++20 -fPIC -I{qt}",
        "X11/Xlib.h X11/Xutil.h X11/Xatom.h": f"-xc++ -I{packages}/usr/include",
        "Arduino.h": "-xc++ --target=avr -nostdlibinc -mmcu=atmega328p -DF_CPU=1 "
        f"-I{board}/cores/arduino -I{board}/variants/standard -I{packages}/usr/lib/avr/include",
    }
    definitions = ["#define small char"]  # Microsoft's windows.h has this, and MinGW's does not.
    for headers, flags in hosts.items():
        clang = ["clang-19", *flags.split()]
        definitions += macros_after(headers.split(), clang) - macros_after(C_LIBRARY, clang)
    return definitions


def macros(packages: Path, taken: set[str]) -> str:
    # Of two hosts' macros with one name, that without parameters replaces more, so it wins.
    ordered = sorted(host_macros(packages), key=lambda line: ("(" not in line.split()[1], line))
    by_name = {name_of(line): line for line in ordered}
    if missing := {"min", "far", "slots", "None", "abs"} - by_name.keys():
        sys.exit(f"The hosts' headers no longer define {missing}.")
    return "".join(
        f"{line}\n" for name, line in by_name.items() if name not in taken and name[0] != "_"
    )


def declarations(form: str, names: set[str], prelude: str, compiler: list[str]) -> str:
    """Declares each name that is no keyword and that the dependencies have left free."""
    lines = [form.format(name) + "\n" for name in sorted(names)]
    while True:
        source = prelude + '#line 1 "names"\n' + "".join(lines)
        command = [*compiler, "-fsyntax-only", "-fno-diagnostics-show-caret", "-"]
        result = subprocess.run(command, input=source, text=True, capture_output=True)
        if result.returncode == 0:
            return prelude + "".join(lines)
        refused = {int(n) for n in re.findall(r"^names:(\d+):\d+: error", result.stderr, re.M)}
        if not refused or len(refused) > len(lines) // 4:
            sys.exit(result.stderr)
        lines = [line for number, line in enumerate(lines, 1) if number not in refused]


def entry_headers() -> list[str]:
    """The headers that the reference or an exported header names. Each must hide the macros."""
    names = re.findall(r"`([\w/]+\.(?:hpp|cuh))`", Path("docs/reference.md").read_text())
    exporter = (LIBRARY / "io/export_header.hpp").read_text()
    names += re.findall(r"#include <constgrad/(.*?)>", exporter)
    for name in names:
        text = (LIBRARY / name).read_text()
        start = '#pragma once\n\n#include "constgrad/core/hide_macros.hpp"\n'
        if start not in text or not text.endswith('#include "constgrad/core/restore_macros.hpp"\n'):
            sys.exit(f"{name} must start with hide_macros.hpp and end with restore_macros.hpp.")
    return sorted({f"constgrad/{name}" for name in names})


def main() -> None:
    folder, packages = Path(sys.argv[1]), Path(sys.argv[2])
    compiler = ["g++", *sys.argv[3:], "-xc++"]
    entries = entry_headers()
    (folder / "entries.hpp").write_text(includes([n for n in entries if n.endswith(".hpp")]))
    (folder / "entries.cuh").write_text(includes([n for n in entries if n.endswith(".cuh")]))

    text = "".join(header.read_text() for header in HEADERS if header.suffix == ".hpp")
    dependencies = sorted(set(re.findall(r"^#include <(.*)>", text, re.M)))
    taken = {name_of(line) for line in macros_after(["bits/stdc++.h", *dependencies], compiler)}
    (folder / "macros.hpp").write_text(macros(packages, taken))

    code = re.sub(r'//.*|"(\\.|[^"\\\n])*"', "", text)
    names = set(re.findall(r"\b(?!CONSTGRAD_|MPI_|omp_)[A-Za-z]\w*", code)) - taken
    # The namespaces, and the functions of the system that the library calls as ::name.
    names -= {"cg", "constgrad", "xsimd", *re.findall(r"(?<![\w>)])::(\w+)\(", code)}
    prelude = includes([name for name in dependencies if not name.startswith("xsimd")]) + TRAP
    for kind, form in GLOBALS.items():
        free = names - CUSTOMISATION_POINTS if kind == "functions" else names
        (folder / f"{kind}.hpp").write_text(declarations(form, free, prelude, compiler))


if __name__ == "__main__":
    main()
