"""Compiles and links the sources for macOS and for Linux on arm64, with Zig's clang. Nothing runs.

The system's headers are the target's own. Those of the libraries are this machine's, and their
symbols are stand-ins, so the link finds only what the target's C library lacks.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TARGETS = ["aarch64-macos", "x86_64-macos", "aarch64-linux-gnu.2.35"]
HEADERS = "uv.h uv openssl sqlite3.h jansson.h jansson_config.h plist toml++"
HEADERS += " utf8proc.h uriparser jpeglib.h jconfig.h jmorecfg.h"
LIBRARIES = "uv ssl crypto sqlite3 jansson plist-2.0 utf8proc uriparser jpeg"
MACOS_LIBICONV = "iconv iconv_open iconv_close"  # a library of its own there, which FindIconv adds
# Zig has only some of macOS's headers. These are the types that its manual pages give.
MACOS_XATTR = """#include <sys/types.h>
ssize_t getxattr(const char *, const char *, void *, size_t, u_int32_t, int);
int setxattr(const char *, const char *, const void *, size_t, u_int32_t, int);
"""
ZIG = [sys.executable, "-m", "ziglang"]


def gather_headers(folder: Path) -> None:
    """Only these, because /usr/include also holds this machine's C library."""
    for root in (Path("/usr/include"), Path("/usr/include", sysconfig.get_config_var("MULTIARCH"))):
        for name in HEADERS.split():
            for header in [root / name, *(root / name).rglob("*")]:
                if header.is_file():
                    link = folder / header.relative_to(root)
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(header)


def stand_ins(names: Iterable[str]) -> str:
    return "".join(f"void {name}(void) {{}}\n" for name in names)


def write_stand_ins(path: Path, cpp_objects: list[Path]) -> None:
    folder = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
    listings = [["-D", str(folder / f"lib{name}.so")] for name in LIBRARIES.split()]
    names: set[str] = set()
    for words in listings + [[str(path)] for path in cpp_objects]:
        lines = subprocess.check_output(["nm", "--defined-only", *words], text=True).splitlines()
        names |= {line.split()[2].split("@")[0] for line in lines if line.split()[1] == "T"}
    path.write_text(stand_ins(name for name in names if name[0] != "_"))


def complaint(words: list[str]) -> str:
    done = subprocess.run([*ZIG, *words], capture_output=True, text=True, check=False)
    return (done.stderr or "failed") if done.returncode else ""


def check(target: str, units: list[dict[str, str]], scratch: Path) -> list[str]:
    def compile_unit(number: int) -> str:
        unit = units[number]
        kept = [w for w in shlex.split(unit["command"]) if w.startswith(("-D", "-I", "-W", "-std"))]
        kept = [word for word in kept if not word.startswith("-I/usr")]
        tool = "c++" if unit["file"].endswith(".cpp") else "cc"
        flags = ["-target", target, "-isystem", str(scratch / "include"), "-g0"]
        flags += ["-isystem", str(scratch / "macos")] if "macos" in target else []
        flags += ["-fno-sanitize=all", "-Wno-unknown-warning-option"]
        kept += ["-Wno-enum-float-conversion"]  # as CMakeLists.txt does for any clang
        return complaint([tool, *flags, *kept, "-c", unit["file"], "-o", f"{scratch}/{number}.o"])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        problems = [text for text in pool.map(compile_unit, range(len(units))) if text]
    objects = [f"{scratch}/{n}.o" for n, unit in enumerate(units) if unit["file"].endswith(".c")]
    objects += [f"{scratch}/libiconv.c"] if "macos" in target else []
    link = ["cc", "-target", target, *objects, f"{scratch}/stand_ins.c", "-o", f"{scratch}/program"]
    return problems or [text for text in [complaint(link)] if text]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("targets", nargs="*", default=TARGETS)
    arguments = parser.parse_args()
    units = [
        unit
        for unit in json.loads((arguments.build / "compile_commands.json").read_text())
        if "/tokdyno_core.dir/" in unit["command"] or "/tokdyno.dir/" in unit["command"]
    ]
    failed = False
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        gather_headers(scratch / "include")
        write_stand_ins(scratch / "stand_ins.c", list(arguments.build.rglob("*.cpp.o")))
        (scratch / "libiconv.c").write_text(stand_ins(MACOS_LIBICONV.split()))
        (scratch / "macos/sys").mkdir(parents=True)
        (scratch / "macos/sys/xattr.h").write_text(MACOS_XATTR)
        for target in arguments.targets:
            problems = check(target, units, scratch)
            print(*problems, f"{target}: {len(units)} files, {len(problems)} failed", sep="\n")
            failed |= bool(problems)
    sys.exit(failed)


if __name__ == "__main__":
    main()
