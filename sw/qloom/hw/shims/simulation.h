// A Verilated top with `aclk` and `aresetn`, just out of reset.
#pragma once

#include "verilated.h"

constexpr int kPatience = 1000;  // clocks that one handshake may take

template <typename Top>
struct Simulation {
  VerilatedContext context;
  struct OneThread {
    explicit OneThread(VerilatedContext& context) { context.threads(1); }
  } one_thread{context};
  Top top{&context};

  Simulation() {
    top.aresetn = 0;
    clock();
    top.aresetn = 1;
  }

  ~Simulation() { Verilated::threadContextp(&context); }

  void fall() {
    top.aclk = 0;
    top.eval();
  }

  void rise() {
    top.aclk = 1;
    top.eval();
  }

  void clock() {
    fall();
    rise();
  }

  // Clocks until `signal` is high, and once more for the handshake. False if it never rises.
  bool handshake(const CData& signal) {
    for (int waited = 0; !signal; ++waited) {
      if (waited == kPatience) return false;
      clock();
    }
    clock();
    return true;
  }
};
