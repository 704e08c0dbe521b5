// Runs a row of docs/porting.md against what PyTorch gave for it. porting_record.py describes the fixture.
#pragma once

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "support/files.hpp"
#include "support/testing.hpp"

/// The test of one row, named by the exact text of its two cells. The body gets a `Row& row`.
#define PORTING_ROW(theirs, ours) PORTING_ROW_TEST(PORTING_ROW_NAME(__LINE__), theirs)
#define PORTING_ROW_NAME(line) PORTING_ROW_JOIN(line)
#define PORTING_ROW_JOIN(line) row_at_line_##line
#define PORTING_ROW_TEST(body, theirs)                              \
  static void body(testing::Row& row);                              \
  TEST_CASE("porting " theirs) { testing::Row::run(theirs, body); } \
  static void body(testing::Row& row)

namespace testing {

template <std::size_t... Sizes>
using Reals = cg::Tensor<double, Sizes...>;
template <std::size_t... Sizes>
using Integers = cg::Tensor<int, Sizes...>;

inline const std::string repository = CONSTGRAD_FIXTURES "/../../";

/// Source text without what line breaks and string literals add to it.
inline std::string squeezed(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n' || letter == '"' || letter == '\\'; });
  return text;
}

class Row {
 public:
  /// A number may be off by `tolerance` times the larger of its own size and `least_size`.
  double tolerance = 1e-11;
  double least_size = 0.1;

  /// Fails if the body checks nothing, or leaves out something that PyTorch gave.
  static void run(const std::string& theirs, void (*body)(Row&)) {
    Row row(theirs);
    body(row);
    std::string unused;
    for (const auto& [name, array] : row.arrays_) unused += array.used ? "" : name + ' ';
    row.expect(unused.empty(), "no test reads " + unused);
    row.expect(row.check_count_ > 1, "the row checks nothing");
  }

  void expect(bool holds, const std::string& otherwise) {
    ++check_count_;
    INFO(otherwise);
    CHECK(holds);
  }

  /// For a row that another test runs: a `TEST_CASE` or a function in a file under tests/.
  void covered_by(const std::string& file, const std::string& test) {
    const std::string source = squeezed(read_file(repository + "tests/" + file));
    const std::string name = squeezed(test);
    expect(source.find("TEST_CASE(" + name + ')') != std::string::npos ||
               source.find("TEST_CASE(" + name + ',') != std::string::npos ||
               source.find(name + '(') != std::string::npos,
           file + " has no test called " + test);
  }

  /// PyTorch's number, tensor or model of that name.
  template <class X>
  X read(const std::string& name) {
    X x{};
    if constexpr (cg::Data<X>) {
      const double* const numbers = find(name, sizes_of<X>());
      for (std::size_t i = 0; i < X::size(); ++i) x[i] = static_cast<typename X::value_type>(numbers[i]);
    } else if constexpr (std::is_arithmetic_v<X>) {
      x = static_cast<X>(*find(name, {}));
    } else {
      cg::for_each_tensor(x, [&]<class P>(std::string_view member, P& tensor, cg::Role /*role*/) {
        const double* const numbers = find(name + '.' + std::string(member), sizes_of<P>());
        for (std::size_t i = 0; i < P::size(); ++i) tensor.at(i) = static_cast<typename P::value_type>(numbers[i]);
      });
    }
    return x;
  }

  /// Compares the shape and the numbers of a number, tensor, vector or model with PyTorch's.
  template <class X>
  void check(const std::string& name, const X& ours) {
    if constexpr (cg::Data<X>) {
      compare(name, sizes_of<X>(), std::vector<double>(ours.begin(), ours.end()));
    } else if constexpr (std::is_arithmetic_v<X>) {
      compare(name, {}, {static_cast<double>(ours)});
    } else if constexpr (requires { ours.begin(); }) {
      compare(name, {ours.size()}, std::vector<double>(ours.begin(), ours.end()));
    } else {
      cg::for_each_tensor(ours, [&](std::string_view member, const auto& tensor, cg::Role /*role*/) {
        check(name + '.' + std::string(member), tensor.tensor());
      });
    }
  }

  /// Calls `f` on each set of arguments that PyTorch had, and compares the results.
  template <class... X, class F>
  void check_calls(const std::string& name, F f) {
    for_each_call<X...>(name, std::index_sequence_for<X...>{},
                        [&](const std::string& call, const X&... x) { check(call + "y", f(x...)); });
  }

  /// The same with `f` traced, and with the gradients of all arguments but integers and masks, which come last.
  template <class... X, class F>
  void check_gradients(const std::string& name, F f) {
    for_each_call<X...>(name, std::index_sequence_for<X...>{}, [&](const std::string& call, const X&... x) {
      auto y = cg::evaluate(f, x...);
      check(call + "y", y);
      check_backward<F>(call, std::make_index_sequence<(std::size_t{is_real<X>()} + ...)>{}, output_weights(y), x...);
    });
  }

 private:
  using Sizes = std::vector<std::size_t>;

  struct Array {
    Sizes sizes;
    std::vector<double> numbers;
    bool used = false;
  };

  template <class F>
  struct Weighted {
    constexpr auto operator()(auto weights, const auto&... x) const { return cg::sum(F{}(x...) * weights); }
  };

  explicit Row(const std::string& theirs) {
    std::ifstream file(from_pytorch("porting.txt"));
    REQUIRE(file.is_open());
    std::string line;
    while (std::getline(file, line) && line != theirs) continue;
    while (std::getline(file, line) && line.starts_with(' ')) {
      std::istringstream words(line);
      std::string word;
      words >> word;
      Array& array = arrays_[word];
      while (words >> word && word != "=") array.sizes.push_back(std::stoul(word));
      while (words >> word) array.numbers.push_back(std::strtod(word.c_str(), nullptr));
    }
  }

  template <class X>
  static Sizes sizes_of() {
    return Sizes(X::Shape::sizes.begin(), X::Shape::sizes.end());
  }

  template <class X>
  static constexpr bool is_real() {
    if constexpr (cg::Data<X>) return cg::Real<typename X::value_type>;
    return true;
  }

  /// The same as in porting_record.py. They differ, so that a gradient in the wrong place shows.
  template <class Y>
  static Y output_weights(Y y) {
    if constexpr (cg::Data<Y>) {
      for (std::size_t i = 0; i < Y::size(); ++i) y[i] = 0.5 + (static_cast<double>(7 * i % 11) / 8);
      return y;
    } else {
      return 0.5;
    }
  }

  template <class... X, std::size_t... Index, class Body>
  void for_each_call(const std::string& name, std::index_sequence<Index...> /*positions*/, Body body) {
    for (const std::string& call : calls_of(name)) body(call, read<X>(call + 'x' + std::to_string(Index))...);
  }

  template <class F, std::size_t... Index, class... X>
  void check_backward(const std::string& call, std::index_sequence<Index...> /*wanted*/, const X&... x) {
    const auto gradients = cg::value_and_grad<(Index + 1)...>(Weighted<F>{}, x...);
    (check(call + "dx" + std::to_string(Index), std::get<Index + 1>(gradients)), ...);
  }

  /// The prefixes `name/0/`, `name/1/` and so on.
  std::vector<std::string> calls_of(const std::string& name) {
    std::vector<std::string> calls;
    while (true) {
      const std::string call = name + '/' + std::to_string(calls.size()) + '/';
      if (!arrays_.contains(call + 'y')) break;
      calls.push_back(call);
    }
    expect(!calls.empty(), "PyTorch has no case " + name);
    return calls;
  }

  const double* find(const std::string& name, const Sizes& sizes) {
    INFO("PyTorch's " << name);
    REQUIRE(arrays_.contains(name));
    Array& array = arrays_[name];
    REQUIRE(sizes == array.sizes);
    array.used = true;
    return array.numbers.data();
  }

  void compare(const std::string& name, const Sizes& sizes, const std::vector<double>& ours) {
    const double* const theirs = find(name, sizes);
    std::ostringstream differences;
    differences.precision(15);
    for (std::size_t i = 0; i < ours.size(); ++i) {
      const double allowed = tolerance * std::max(std::abs(theirs[i]), least_size);
      if (std::isfinite(theirs[i]) ? std::abs(ours[i] - theirs[i]) <= allowed : gap(ours[i], theirs[i]) == 0) continue;
      differences << name << '[' << i << "] is " << ours[i] << ", and in PyTorch " << theirs[i] << '\n';
    }
    expect(differences.str().empty(), differences.str());
  }

  std::map<std::string, Array> arrays_;
  int check_count_ = 0;
};

}  // namespace testing
