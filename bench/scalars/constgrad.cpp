// The scalar function through `value_and_grad`.
#include "constgrad/constgrad.hpp"

#include "scalars/swing.hpp"

namespace {

namespace cg = constgrad;

struct Slopes {
  float operator()(float angle, float speed) const {
    constexpr auto swing = [](cg::Value<float> a, cg::Value<float> b) { return bench::swing(a, b); };
    const auto [value, by_angle, by_speed] = cg::value_and_grad<0, 1>(swing, angle, speed);
    return by_angle + by_speed;
  }
};

struct Ours : bench::Swing<Slopes> {
  static constexpr const char* kind = "swing";
  static void save(const std::filesystem::path& /*path*/) {}  // It has no weights.
};

const bool entered = bench::enter<Ours>(bench::swing_name, bench::ours);

}  // namespace
