// What operators.cpp tells the tagger. They are two libraries, since not every program has PyTorch.
#pragma once

#include <cstddef>
#include <cstdint>

#define WM_EXPORT extern "C" __attribute__((visibility("default")))

// A call's arguments, as words. Each begins with a head, and inputs.py reads them.
struct WarpmeterWords {
  // After an integer comes its value, after a list its items, after a tensor its sizes and strides.
  enum Kind { kNone, kUnknown, kBool, kReal, kInteger, kList, kTensor };

  void head(Kind kind, std::int64_t number = 0, int type = 0) {
    put(number << 16 | type << 8 | kind);
  }
  void integer(std::int64_t value) { head(kInteger), put(value); }
  // It counts on where there is no room, so that the caller can make enough.
  void put(std::int64_t word) {
    if (size < room) words[size] = word;
    ++size;
  }

  std::int64_t* words;
  std::size_t size, room;
  int device;  // the card of the last tensor that is on one, or -1
};

struct WarpmeterOperator {
  const void* identity;
  const char* name;  // valid until the operator ends
  bool is_node;      // of the autograd graph, in a backward pass
  std::int64_t sequence;
  std::uint64_t thread;  // in which `sequence` counts
};

struct WarpmeterObserver {
  // The number that the calling thread's next autograd node will get.
  std::uint64_t (*next_sequence)();
  // Whether to report operators at all, and whether those that launch nothing themselves too.
  void (*report)(bool operators, bool views);
  // Of an operator that is beginning.
  void (*write_arguments)(const void* identity, WarpmeterWords* words);
  void (*write_tensor)(const void* implementation, WarpmeterWords* words);
  // The bytes that PyTorch's allocator has handed out on a card, or 0 if it cannot tell.
  std::int64_t (*allocated)(int device);
};

WM_EXPORT void warpmeter_operator_began(const WarpmeterOperator* began);
WM_EXPORT void warpmeter_operator_ended(const void* identity);
WM_EXPORT void warpmeter_use_observer(const WarpmeterObserver* observer);
