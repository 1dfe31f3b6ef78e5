"""An environment for each rival's package, the tokenizer that they share, and their sizes."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from rivals.clients import Client
from rivals.others import TOKENIZER

C_RUNTIME = re.compile(r"/(libc|libm|libdl|librt|libpthread|libgcc_s|ld-linux[^/]*)\.so")


def name_and_version(package: str) -> tuple[str, str]:
    name, version = package.split("==")
    return name.split("[")[0], version


def environment_of(package: str, cache: Path) -> Path:
    return cache / name_and_version(package)[0]


def install(package: str, cache: Path, python: Path) -> bool:
    name, version = name_and_version(package)
    folder = environment_of(package, cache)
    if any(folder.glob(f"lib/*/site-packages/{name.replace('-', '_')}-{version}.dist-info")):
        return True
    print(f"installing {package} into {folder}", file=sys.stderr)
    steps: list[list[str | Path]] = [
        [python, "-m", "venv", folder],
        [folder / "bin" / "python", "-m", "pip", "install", "-q", package],
    ]
    return all(subprocess.run(step, stdout=sys.stderr).returncode == 0 for step in steps)


def find_program(client: Client, build: Path, cache: Path, python: Path) -> Path | None:
    if not client.package:
        return next(build.glob(client.program), None)
    if not install(client.package, cache, python):
        return None
    return next(environment_of(client.package, cache).glob(client.program), None)


def fetch_tokenizer(hub: Path) -> Path:
    found = next(hub.glob("*/snapshots/*/tokenizer_config.json"), None)
    if found:
        return found.parent
    from huggingface_hub import hf_hub_download

    # One by one, since the hub's library will not open part of a snapshot offline.
    names = ("config.json", "tokenizer.json", "tokenizer_config.json")
    files = [hf_hub_download(TOKENIZER, name, cache_dir=hub) for name in names]
    return Path(files[-1]).parent


def executable_bytes(program: Path) -> int:
    """Stripped, with the libraries that it loads beyond the C runtime."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    libraries = [path for path in re.findall(r"=> (/\S+)", listing) if not C_RUNTIME.search(path)]
    with tempfile.TemporaryDirectory() as scratch:
        stripped = Path(scratch) / "program"
        subprocess.run(["strip", "-o", stripped, program], check=True)
        return sum(path.stat().st_size for path in [stripped, *map(Path, libraries)])


def installed_bytes(client: Client, program: Path) -> int:
    if client.native:
        return executable_bytes(program)
    listing = subprocess.check_output(["du", "-sb", f"{program.parents[1]}/"], text=True)
    return int(listing.split()[0])
