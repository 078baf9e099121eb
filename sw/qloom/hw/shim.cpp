// The transport over a Verilated qloom_core: a clock, a bus master and both streams, with a C interface.
#include <cstdint>

#include "Vqloom_core.h"
#include "simulation.h"

using Core = Simulation<Vqloom_core>;

constexpr int kQuiet = 64;  // more clocks than an observation needs to become an action

extern "C" {

Core* qloom_open() {
  auto* core = new Core;
  core->top.s_axi_wstrb = 0xF;
  core->top.s_axi_bready = core->top.s_axi_rready = 1;
  return core;
}

void qloom_close(Core* core) { delete core; }

// This and the next return how many words went through before one was refused.
uint32_t qloom_write(Core* core, uint32_t address, const uint32_t* words, uint32_t count) {
  auto& top = core->top;
  for (uint32_t n = 0; n < count; ++n) {
    top.s_axi_awaddr = address + 4 * n;
    top.s_axi_wdata = words[n];
    top.s_axi_awvalid = top.s_axi_wvalid = 1;
    const bool taken = core->handshake(top.s_axi_wready);
    top.s_axi_awvalid = top.s_axi_wvalid = 0;
    if (!taken || !core->handshake(top.s_axi_bvalid) || top.s_axi_bresp) return n;
  }
  return count;
}

uint32_t qloom_read(Core* core, uint32_t address, uint32_t* words, uint32_t count) {
  auto& top = core->top;
  for (uint32_t n = 0; n < count; ++n) {
    top.s_axi_araddr = address + 4 * n;
    top.s_axi_arvalid = 1;
    const bool taken = core->handshake(top.s_axi_arready);
    top.s_axi_arvalid = 0;
    if (!taken || !core->handshake(top.s_axi_rvalid) || top.s_axi_rresp) return n;
    words[n] = top.s_axi_rdata;
  }
  return count;
}

// Clocks until `irq` is high, `clocks` times at most, and returns `irq`.
int qloom_wait(Core* core, uint32_t clocks) {
  while (!core->top.irq && clocks--) core->clock();
  return core->top.irq;
}

// Sends observations, and takes actions until there are as many, or `irq` is high, or none has come
// for a while. A beat is two words, `tid` and `tdata`. Returns the number of actions.
uint32_t qloom_exchange(Core* core, const uint64_t* observations, uint32_t count, uint64_t* actions) {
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
