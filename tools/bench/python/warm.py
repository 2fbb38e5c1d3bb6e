"""Keeps a warm run warm. Some machines evict pages that have been idle for seconds."""

import ctypes
from pathlib import Path

import numpy as np


def lock_in_memory(*folders: Path) -> object:
    """Their files stay in the page cache while the result lives, if the limit on locked memory allows."""
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file() and file.stat().st_size]
    mappings = [np.memmap(file, mode="r") for file in files]
    for mapped in mappings:
        ctypes.CDLL(None).mlock(ctypes.c_void_p(mapped.ctypes.data), ctypes.c_size_t(mapped.nbytes))
    return mappings


def touch_free_memory() -> None:
    """A virtual machine may hand free memory back to its host, and whoever touches it next is three times slower."""
    np.ones(2 << 30, np.uint8)
