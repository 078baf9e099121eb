// A Verilated top with one stream in and one out, which answers each beat, with a C interface.
#include <cstdint>

#include "Vtop.h"
#include "simulation.h"

using Top = Simulation<Vtop>;

extern "C" {

Top* qloom_open() { return new Top; }

void qloom_close(Top* simulation) { delete simulation; }

// Returns 0 if the top stops answering.
int qloom_stream(Top* simulation, const uint64_t* inputs, uint64_t* outputs, uint64_t count) {
  auto& top = simulation->top;
  top.m_axis_tready = 1;
  uint64_t sent = 0, taken = 0;
  for (int waited = 0; taken < count && waited < kPatience; ++waited) {
    if ((top.s_axis_tvalid = sent < count)) top.s_axis_tdata = inputs[sent];
    sent += top.s_axis_tvalid && top.s_axis_tready;
    if (top.m_axis_tvalid) outputs[taken++] = top.m_axis_tdata, waited = 0;
    simulation->clock();
  }
  return taken == count;
}

}  // extern "C"
