// A Verilated top with two streams and a bus.
#include "bus.h"
#include "stream.h"
