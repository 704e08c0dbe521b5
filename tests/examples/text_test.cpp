#include <set>

#include "common/name_list.hpp"
#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

example::NameList names_in(const std::string& text, bool skip_unfit = false) {
  const ScratchFolder folder;
  write_file(folder / "names.txt", text);
  return {folder / "names.txt", 6, 4, skip_unfit};
}

std::string parallel_error(const std::string& first, const std::string& second) {
  const ScratchFolder folder;
  write_file(folder / "a", first);
  write_file(folder / "b", second);
  return error_of([&] { example::read_parallel(folder / "a", folder / "b"); });
}

}  // namespace

TEST_CASE("a text file as people save it reads like a clean one") {
  const example::NameList clean = names_in("ana\nçan\n");
  CHECK(clean.alphabet.decode(clean.names.at(1), "") == "çan");
  CHECK(clean.names.at(1).size() == 3);
  for (const char* text :
       {"ana\r\nçan\r\n", "\357\273\277ana\nçan\n", "\nana\n\n \nçan\n\n", "ana\nçan", "Ana \n\tçan\n"}) {
    CHECK(names_in(text).names == clean.names);
  }
}

TEST_CASE("words end at spaces, tabs and no-break spaces") {
  CHECK(example::words_of("à\302\240b\tc  d") == example::Words{"à", "b", "c", "d"});
}

TEST_CASE("text that does not fit gets a message with the line or the count") {
  check_mentions(error_of([] { names_in("ana\n\nanana\n"); }), {"names.txt, line 3", "5 characters", "limit is 4"});
  check_mentions(error_of([] { names_in("abc\ndef\n"); }), {"6 different symbols", "limit is 5"});
  check_mentions(error_of([] {
                   names_in(
                       "ana\n\xe7"
                       "an\n");
                 }),
                 {"line 2", "not UTF-8"});
  check_mentions(error_of([] { names_in("\n\n"); }), {"no text"});
  check_mentions(error_of([] { example::read_lines("/absent"); }), {"/absent", "No such file"});
  CHECK(names_in("ana\nanana\nabcd\nnz\n", true).skipped == 2);
}

TEST_CASE("sentences are paired by line number") {
  check_mentions(parallel_error("a\nb\nc\n", "a\nb\n"), {"has 3 lines", "has 2"});
  check_mentions(parallel_error("a\n\nc\nd\ne\n", "a\nb\nc\n\ne\n"), {"a, line 2", "blank"});
  check_mentions(parallel_error("a\n\nc\nd\n", "a\nb\nc\n\n"), {"a, line 2", "blank"});
  check_mentions(parallel_error("a\nb\n\n", "\nb\nc\n"), {"b, line 1", "blank"});
  check_mentions(parallel_error("a\nb\nc\n", "a\n\f\nc\n"), {"b, line 2", "blank"});
  CHECK(parallel_error("\na\n\nb\n\n\n", "\357\273\277\r\na\r\n \r\nb").empty());
}

TEST_CASE("the description of a corpus tells other words, lines and orders apart") {
  const std::vector<std::vector<example::Tokens>> corpora{{{1, 2}, {3}}, {{1}, {2, 3}}, {{3}, {1, 2}}, {{1, 2}, {4}}};
  std::set<std::string> descriptions;
  for (const auto& corpus : corpora) descriptions.insert(example::described(corpus));
  CHECK(descriptions.size() == corpora.size());
}
