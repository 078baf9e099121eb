// A Verilated top with two streams and no bus.
#include "stream.h"
