// Keeps docs/porting.md, the porting tests and their fixture in step.
#include "pytorch/porting.hpp"

namespace {

struct Cells {
  std::string theirs;
  std::string ours;
};

/// The rows of each table whose second column is "constgrad".
std::vector<Cells> documented_rows() {
  std::vector<Cells> rows;
  std::ifstream page(repository + "docs/porting.md");
  bool in_table = false;
  for (std::string line; std::getline(page, line);) {
    if (line.ends_with("| constgrad |")) {
      in_table = true;
    } else if (!line.starts_with('|')) {
      in_table = false;
    } else if (in_table && !line.starts_with("| ---")) {
      const std::size_t bar = line.find(" | ");
      rows.push_back({line.substr(2, bar - 2), line.substr(bar + 3, line.size() - bar - 5)});
    }
  }
  return rows;
}

}  // namespace

// This reads the sources, so that it also holds in a build of only some test files.
TEST_CASE("each row of the porting tables has a test, and each of those tests a row") {
  const std::vector<Cells> rows = documented_rows();
  REQUIRE(!rows.empty());
  std::string sources;
  std::size_t test_count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(repository + "tests/pytorch")) {
    if (!entry.path().string().ends_with("_test.cpp")) continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      if (line.starts_with("PORTING_ROW(")) ++test_count;
      sources += squeezed(line);
    }
  }
  for (const auto& [theirs, ours] : rows) {
    INFO("no test has the text of this row: " << theirs << " | " << ours);
    const bool tested = sources.find(squeezed("PORTING_ROW(" + theirs + ',' + ours + "){")) != std::string::npos;
    CHECK(tested);
  }
  CHECK(test_count == rows.size());
}

TEST_CASE("all that PyTorch ran for the porting tables belongs to a row") {
  const std::vector<Cells> rows = documented_rows();
  std::ifstream fixture(from_pytorch("porting.txt"));
  REQUIRE(fixture.is_open());
  for (std::string line; std::getline(fixture, line);) {
    if (line.starts_with(' ')) continue;
    INFO(line);
    CHECK(std::any_of(rows.begin(), rows.end(),
                      [&](const Cells& row) { return squeezed(row.theirs) == squeezed(line); }));
  }
}
