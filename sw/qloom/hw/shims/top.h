// The C interface that opens and closes a simulation of Vtop.
#pragma once

#include <cstdint>

#include "Vtop.h"
#include "simulation.h"

using Top = Simulation<Vtop>;

extern "C" Top* qloom_open() { return new Top; }

extern "C" void qloom_close(Top* simulation) { delete simulation; }
