// A master on `s_axi`.
#pragma once

#include "top.h"

extern "C" {

// This and the next return how many words went through before one was refused.
uint32_t qloom_write(Top* simulation, uint32_t address, const uint32_t* words, uint32_t count) {
  auto& top = simulation->top;
  top.s_axi_wstrb = 0xF;
  top.s_axi_bready = 1;
  for (uint32_t n = 0; n < count; ++n) {
    top.s_axi_awaddr = address + 4 * n;
    top.s_axi_wdata = words[n];
    top.s_axi_awvalid = top.s_axi_wvalid = 1;
    const bool taken = simulation->handshake(top.s_axi_wready);
    top.s_axi_awvalid = top.s_axi_wvalid = 0;
    if (!taken || !simulation->handshake(top.s_axi_bvalid) || top.s_axi_bresp) return n;
  }
  return count;
}

uint32_t qloom_read(Top* simulation, uint32_t address, uint32_t* words, uint32_t count) {
  auto& top = simulation->top;
  top.s_axi_rready = 1;
  for (uint32_t n = 0; n < count; ++n) {
    top.s_axi_araddr = address + 4 * n;
    top.s_axi_arvalid = 1;
    const bool taken = simulation->handshake(top.s_axi_arready);
    top.s_axi_arvalid = 0;
    if (!taken || !simulation->handshake(top.s_axi_rvalid) || top.s_axi_rresp) return n;
    words[n] = top.s_axi_rdata;
  }
  return count;
}

}  // extern "C"
