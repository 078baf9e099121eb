// Chains the writes that digest.sv sees into a word for each cell, as soak.py does for the model.
#include <cstdint>

static thread_local uint64_t* digests;
static thread_local uint64_t cells, factor;

// From now on, for simulations on this thread. There are three tables of so many cells.
extern "C" void qloom_digest(uint64_t* words, uint64_t count, uint64_t multiplier) {
  digests = words, cells = count, factor = multiplier;
}

extern "C" void qloom_written(int table, int place, int value) {
  if (digests) digests[table * cells + place] = (digests[table * cells + place] + 1) * factor + value;
}
