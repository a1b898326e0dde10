// Stands in for the collector: it asks the tagger as a launch would, and logs the answer.
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>

static std::uint32_t (*tagger)(int) = nullptr;

static void (*turn)(int) = nullptr;

extern "C" void warpmeter_set_tagger(std::uint32_t (*given)(int), void (*given_turn)(int)) {
  tagger = given;
  turn = given_turn;
}

extern "C" void want_names(int wanted) { turn(wanted); }

extern "C" void launch(const char* label) {
  const std::string stem = std::string(std::getenv("OUTPUT")) + "/" + std::to_string(getpid());
  const std::ofstream rows(stem + ".launches");
  std::ofstream(stem + ".jsonl", std::ios::app) << label << " " << (tagger ? tagger(1) : 0) << "\n";
}
