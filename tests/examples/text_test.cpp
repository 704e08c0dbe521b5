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
  check_mentions(parallel_error("a\nb\nc\n", "a\nb\n"), {"has 3 lines", "has 2"});
  check_mentions(parallel_error("a\n\nc\nd\ne\n", "a\nb\nc\n\ne\n"), {"a, line 2", "blank"});
  CHECK(parallel_error("a\n\nb\n", "\na\nb").empty());
}
