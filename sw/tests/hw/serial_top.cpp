// qloom_serial_top with its serial line on stdin and stdout, which the tests give a terminal.
#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <deque>

#include "Vqloom_serial_top.h"

// Arguments: the clocks in a bit, and a byte value that is sent with a low stop bit, or -1.
int main(int, char** argv) {
  const int clocks_a_bit = atoi(argv[1]), broken = atoi(argv[2]);
  Vqloom_serial_top top;
  std::deque<bool> to_send;
  int since_start = -1, received = 0;

  for (long clock = 0;; ++clock) {
    if (clock % clocks_a_bit == 0) {
      pollfd input{0, POLLIN, 0};
      unsigned char byte;
      if (to_send.empty() && poll(&input, 1, 0)) {
        if (read(0, &byte, 1) != 1) return 0;
        const int bits = (byte != broken) << 9 | byte << 1;
        for (int n = 0; n < 10; ++n) to_send.push_back(bits >> n & 1);
      }
      top.rx_i = to_send.empty() || to_send.front();
      if (!to_send.empty()) to_send.pop_front();
    }

    top.aresetn = clock > 0;
    top.aclk = 0;
    top.eval();
    top.aclk = 1;
    top.eval();

    if (since_start >= 0 || !top.tx_o) ++since_start;
    if (since_start % clocks_a_bit == clocks_a_bit / 2) {
      received = received >> 1 | top.tx_o << 9;
      if (since_start / clocks_a_bit == 9) {
        const unsigned char byte = received >> 1;
        if (!top.tx_o || write(1, &byte, 1) != 1) return 1;
        since_start = -1;
      }
    }
  }
}
