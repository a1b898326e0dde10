// What is worth knowing about a Python function, worked out once.
#pragma once

#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "frames.hpp"
#include "table.hpp"
#include "texts.hpp"

namespace warpmeter {

// As in owners.py. A launch gets the innermost line of the highest owner on its stack.
enum class Owner : char { nobody, framework, library, user };
enum class Method : char { none, constructor, forward, step, other };
// In torch.utils.checkpoint: what runs a region in the forward pass, and what runs it again.
enum class Checkpoint : char { none, first, again };

struct Line {
  int number = 0;
  Text provenance = nullptr;  // in Inductor's code, the comment on the kernel that the line calls
};

struct Function {
  const void *name = nullptr, *file_name = nullptr;
  int first_line = 0;
  std::uint32_t serial = 0;

  Owner owner = Owner::user;
  Method method = Method::none;
  Checkpoint checkpoint = Checkpoint::none;
  bool inductor = false;
  bool installed = false;  // a library's function, whose file's name is never freed
  Text file = nullptr;
  Text graph = nullptr;  // the graph that Dynamo rewrote this function to call
  std::string file_bytes;
};

class Functions {
 public:
  void add_owner(std::string part_of_path, Owner owner) {
    owners_.emplace_back(std::move(part_of_path), owner);
  }

  // A code object's address is used again once it is freed, so a known one is checked.
  Function& of(PyCodeObject* code) {
    Function& function = known_[code];
    const bool same = function.name == code->co_name && function.file_name == code->co_filename &&
                      function.first_line == code->co_firstlineno;
    if (!same || !(function.installed || function.file_bytes == bytes_of(code->co_filename))) {
      function = describe(code);
    }
    return function;
  }

  Line line_of(const Function& function, const Frame* frame) {
    const int offset = offset_of(frame);
    Line& line = lines_[std::uint64_t{function.serial} << 32 | static_cast<std::uint32_t>(offset)];
    if (line.number) return line;
    line.number = PyCode_Addr2Line(code_of(frame), offset);
    if (function.inductor) line.provenance = provenance(function.file_bytes, line.number);
    return line;
  }

 private:
  Function describe(PyCodeObject* code) {
    Function function;
    function.serial = ++described_;
    function.file_name = code->co_filename;
    function.file_bytes = bytes_of(code->co_filename);
    function.name = code->co_name;
    function.first_line = code->co_firstlineno;
    function.file = intern(escaped(code->co_filename));
    function.inductor = is_inductor_file(*function.file);
    function.owner = function.inductor ? Owner::nobody : owner_of(*function.file);
    function.installed = (function.owner == Owner::framework || function.owner == Owner::library) &&
                         bytes_of(code->co_name) != "<module>";
    function.method = method_of(code);
    if (function.file->find("torch/utils/checkpoint.py") != std::string::npos) {
      const std::string_view name = bytes_of(code->co_name);
      if (name == "checkpoint") function.checkpoint = Checkpoint::first;
      if (name == "backward" || name == "recompute_fn") function.checkpoint = Checkpoint::again;
    }
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(code->co_names); ++index) {
      PyObject* name = PyTuple_GET_ITEM(code->co_names, index);
      if (starts_with(bytes_of(name), "__compiled_fn")) function.graph = intern(escaped(name));
    }
    return function;
  }

  Owner owner_of(const std::string& file) const {
    for (const auto& [part, owner] : owners_) {
      if (file.find(part) != file.npos) return owner;
    }
    return Owner::user;
  }

  static Method method_of(const PyCodeObject* code) {
    PyObject* argument = first_argument_name(code);
    if (!argument || bytes_of(argument) != "self") return Method::none;
    const std::string_view name = bytes_of(code->co_name);
    if (name == "__init__") return Method::constructor;
    if (name == "_call_impl" || name == "forward") return Method::forward;
    return name == "step" ? Method::step : Method::other;
  }

  // Inductor names a file after its hash, "c" and 51 digits of base 32, wherever its cache is.
  static bool is_inductor_file(const std::string& file) {
    const std::string name = file.substr(file.rfind('/') + 1);
    return name.size() == 55 && name[0] == 'c' &&
           name.substr(name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") % 55) == ".py";
  }

  // Read now, since the file may be in a temporary folder. A comment is about one call only.
  static Text provenance(const std::string& file, int number) {
    std::ifstream lines(file);
    std::string line, comment;
    for (int read = 1; read < number && std::getline(lines, line); ++read) {
      const auto has = [&](const char* text) { return line.find(text) != line.npos; };
      if (has("Source Nodes: [")) {
        comment = line;
      } else if (!has("# ") && !has("assert_") &&
                 (has(".run(") || has("extern_kernels.") || has("torch.ops.") || has("def "))) {
        comment.clear();
      }
    }
    return comment.empty() ? nullptr : intern(escaped(comment.substr(comment.find("Source"))));
  }

  std::vector<std::pair<std::string, Owner>> owners_;
  Table<const PyCodeObject*, Function> known_;
  Table<std::uint64_t, Line> lines_;
  std::uint32_t described_ = 0;
};

}  // namespace warpmeter
