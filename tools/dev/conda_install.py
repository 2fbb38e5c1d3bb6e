"""Usage: conda_install.py PREFIX SPEC. Installs from conda-forge on a machine that has no conda."""

import asyncio
import sys

import rattler


async def install(prefix: str, spec: str) -> None:
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
