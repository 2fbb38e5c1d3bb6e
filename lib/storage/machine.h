#pragma once

// How much of the machine this process may use.
namespace stoker {

// The cores that CPU affinity and the cgroup's quota leave to it.
int usable_cores();

// The bytes of memory, page cache included, that the cgroup's limit leaves. A variable, so that tests can shrink it.
double& usable_memory();

}  // namespace stoker
