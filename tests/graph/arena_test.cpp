#include "support/testing.hpp"

TEST_CASE("buffers in the arena never overlap, and freed space comes back") {
  cg::Random random{3};
  cg::detail::Arena<400> arena(16);
  std::vector<std::pair<std::size_t, std::size_t>> live;
  int faults = 0;
  for (int turn = 0; turn < 5000; ++turn) {
    if (live.size() < 100 && (live.empty() || random.below(2) == 0)) {
      const std::size_t size = 1 + random.below(random.below(2) == 0 ? 8 : 200);
      const std::size_t start = arena.take(size);
      faults += size >= 16 && start % 16 != 0 ? 1 : 0;
      for (const auto& [other, length] : live) faults += start < other + length && other < start + size ? 1 : 0;
      live.emplace_back(start, size);
    } else {
      std::swap(live[random.below(live.size())], live.back());
      arena.release(live.back().first, live.back().second);
      live.pop_back();
    }
  }
  CHECK(faults == 0);
  for (const auto& [start, size] : live) arena.release(start, size);
  CHECK(arena.take(arena.peak()) == 0);
}

TEST_CASE("inference through a deep network needs two buffers") {
  using Net = cg::MLP<64, 64, 64, 64, 64, 64, 64>;
  STATIC_REQUIRE(cg::inference_workspace_bytes<Net, cg::Shape<8, 64>> == sizeof(float) * 2 * 8 * 64);
}
