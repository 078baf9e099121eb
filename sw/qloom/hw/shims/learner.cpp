// A Verilated top with two streams, and a pin that freezes it.
#include "stream.h"

extern "C" void qloom_freeze(Top* simulation) { simulation->top.freeze = 1; }
