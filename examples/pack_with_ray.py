"""Packs files in parallel on Ray, merges the parts, and reads the result inside Ray's workers.

Usage: python pack_with_ray.py FILE... -o DATASET

Ray joins the cluster that RAY_ADDRESS names, or else starts a local one. Every node must see the same paths.

When Ray starts a cluster, it queries the clouds' metadata addresses, even with usage statistics off, and this script
does not stop it. To prevent that, put `provider: {type: local}` in ~/ray_bootstrap_config.yaml and set
RAY_USAGE_STATS_ENABLED=0. RAY_ADDRESS=local and RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 keep the cluster on loopback.
"""

import argparse
import tempfile
from pathlib import Path

import ray
import stoker


@ray.remote
def pack(file: Path, part: Path) -> Path:
    stoker.pack(file, part, "overwrite", threads=1)  # Ray may run a task again.
    return part


@ray.remote
def read(data: stoker.Dataset, rank: int, world_size: int) -> list[int]:
    loader = stoker.Loader(data, batch_size=256, shuffle=True, rank=rank, world_size=world_size, threads=1)
    return [row for batch in loader for row in batch.indices.tolist()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--readers", type=int, default=2)
    args = parser.parse_args()
    output = args.output.resolve()

    ray.init(include_dashboard=False)
    with tempfile.TemporaryDirectory(dir=output.parent) as parts:
        tasks = [pack.remote(file.resolve(), Path(parts, str(number))) for number, file in enumerate(args.files)]
        data = stoker.merge(ray.get(tasks), output)

    shares = ray.get([read.remote(data, rank, args.readers) for rank in range(args.readers)])
    rows = [row for share in shares for row in share]
    print(f"packed {len(data)} rows; the workers read {len(rows)}, of which {len(set(rows))} differ")


if __name__ == "__main__":
    main()
