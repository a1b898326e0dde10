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

static int is_wanted = 1;

extern "C" void want_names(int wanted) { turn(is_wanted = wanted); }

extern "C" void launch(const char* label) {
  const std::string stem = std::string(std::getenv("OUTPUT")) + "/" + std::to_string(getpid());
  const std::ofstream rows(stem + ".launches");
  const std::uint32_t tag = tagger && is_wanted ? tagger(1) : 0;
  std::ofstream(stem + ".jsonl", std::ios::app) << label << " " << tag << "\n";
}
