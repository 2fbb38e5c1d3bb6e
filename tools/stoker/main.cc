#include "tools/stoker/run.h"

int main(int argc, char** argv) { return stoker::run({argv + 1, argv + argc}); }
