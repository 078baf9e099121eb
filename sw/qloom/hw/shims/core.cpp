// The transport over a Verilated qloom_core: its bus, its interrupt and both streams.
#include "bus.h"

constexpr int kQuiet = 64;  // more clocks than an observation needs to become an action

extern "C" {

// Clocks until `irq` is high, `clocks` times at most, and returns `irq`.
int qloom_wait(Top* core, uint32_t clocks) {
  while (!core->top.irq && clocks--) core->clock();
  return core->top.irq;
}

// Sends observations, and takes actions until there are as many, or `irq` is high, or none has come
// for a while. A beat is two words, `tid` and `tdata`. Returns the number of actions.
uint32_t qloom_exchange(Top* core, const uint64_t* observations, uint32_t count, uint64_t* actions) {
  auto& top = core->top;
  uint32_t sent = 0, taken = 0;
  top.m_axis_tready = 1;
  for (int quiet = 0; sent < count || (quiet < kQuiet && !top.irq && (!count || taken < count));) {
    if ((top.s_axis_tvalid = sent < count)) {
      top.s_axis_tid = observations[2 * sent];
      top.s_axis_tdata = observations[2 * sent++ + 1];
    }
    quiet = top.m_axis_tvalid ? 0 : quiet + 1;
    if (top.m_axis_tvalid) {
      actions[2 * taken] = top.m_axis_tid;
      actions[2 * taken++ + 1] = top.m_axis_tdata;
    }
    core->clock();
  }
  top.m_axis_tready = top.s_axis_tvalid = 0;
  return taken;
}

}  // extern "C"
