#pragma once

#include "tools/bench/report.h"
#include "tools/bench/workloads.h"

// The parts of the benchmark. Every target stands beside its measurement in one of these.
namespace stoker {

void bench_warm(const Workloads& workloads, Report& report);
void bench_small_pages(const Workloads& workloads, Report& report);
void bench_opening(const Workloads& workloads, Report& report);
void bench_compressed(const Workloads& workloads, Report& report);
void bench_waiting(const Workloads& workloads, Report& report);
void bench_cold(const Workloads& workloads, Report& report);
void bench_oversized(const Workloads& workloads, Report& report);
void bench_views(const Workloads& workloads, Report& report);
void bench_planning(const Workloads& workloads, Report& report);

}  // namespace stoker
