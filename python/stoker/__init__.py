"""Stoker stores tensors in memory-mapped shards, and feeds them to a training loop.

data = stoker.write("train", {"image": images, "label": labels})
for batch in stoker.Loader(data, batch_size=256, shuffle=True, framework="torch"):
    step(batch["image"], batch["label"])
"""

from stoker import stages
from stoker.batch import Batch
from stoker.dataset import Dataset
from stoker.dataset import open as open
from stoker.errors import Error, OutOfRangeError
from stoker.files import Progress, export, export_format_names, format_names, pack, read
from stoker.loader import Loader, Mixture, TokenBudget
from stoker.maintenance import Damage, DatasetInfo, FieldInfo, evict, info, merge, repair, verify
from stoker.profile import Profile
from stoker.schema import Field
from stoker.tensor_proto import from_tensor_proto, to_tensor_proto
from stoker.writer import Writer, write

__version__ = "0.1.0"

concat = Dataset.concat
zip = Dataset.zip

# Without `open` and `zip`, so that `import *` leaves the built-in ones alone.
__all__ = [
    "Batch",
    "Damage",
    "Dataset",
    "DatasetInfo",
    "Error",
    "Field",
    "FieldInfo",
    "Loader",
    "Mixture",
    "OutOfRangeError",
    "Profile",
    "Progress",
    "TokenBudget",
    "Writer",
    "concat",
    "evict",
    "export",
    "export_format_names",
    "format_names",
    "from_tensor_proto",
    "info",
    "merge",
    "pack",
    "read",
    "repair",
    "stages",
    "to_tensor_proto",
    "verify",
    "write",
]
