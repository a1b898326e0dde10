// The arguments of a thread's open operators, and of the compiled kernel that it is launching.
#pragma once

#include <pthread.h>

#include <cstdlib>
#include <new>
#include <string_view>

#include "frames.hpp"
#include "tagger.h"

namespace warpmeter {

// PyTorch shows an operator's arguments only as it begins, so they are kept on a stack of words.
// It has no destructor, since operators also run while a thread ends.
class Arguments {
 public:
  struct Range {
    std::size_t begin, end;
    int device;
  };

  // Replaces what lies beyond `begin`.
  template <typename Write>
  Range write(std::size_t begin, Write write) {
    for (;;) {
      WarpmeterWords words{words_, begin, room_, -1};
      write(words);
      if (words.size <= room_) return {begin, words.size, words.device};
      grow(2 * words.size);
    }
  }

  std::string_view bytes(const Range& range) const {
    return {reinterpret_cast<const char*>(words_ + range.begin),
            (range.end - range.begin) * sizeof *words_};
  }

 private:
  void grow(std::size_t room) {
    static const pthread_key_t ending = [] {
      pthread_key_t key;
      pthread_key_create(&key, [](void* own) {
        std::free(static_cast<Arguments*>(own)->words_);
        *static_cast<Arguments*>(own) = {};
      });
      return key;
    }();
    void* grown = std::realloc(words_, room * sizeof *words_);
    if (!grown) throw std::bad_alloc();
    words_ = static_cast<std::int64_t*>(grown);
    room_ = room;
    pthread_setspecific(ending, this);
  }

  std::int64_t* words_;
  std::size_t room_;
};

struct PythonTensors {
  PyTypeObject* type = nullptr;
  std::size_t offset = 0;  // of the pointer to its TensorImpl
};

// The frame holds the tuple, and that its items, so they are read without the GIL.
inline void write_tuple(PyObject* tuple, const PythonTensors& tensors,
                        const WarpmeterObserver& observer, WarpmeterWords& words) {
  for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(tuple); ++index) {
    PyObject* item = PyTuple_GET_ITEM(tuple, index);
    int overflows = 0;
    if (PyLong_CheckExact(item)) {
      words.integer(PyLong_AsLongLongAndOverflow(item, &overflows));
    } else if (PyObject_TypeCheck(item, tensors.type)) {
      const char* field = reinterpret_cast<const char*>(item) + tensors.offset;
      observer.write_tensor(*reinterpret_cast<const void* const*>(field), &words);
    } else {
      words.head(item == Py_None ? words.kNone : words.kUnknown);
    }
  }
}

}  // namespace warpmeter
