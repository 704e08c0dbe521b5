// The scalar function on the dynamic graph.
#include "baselines/dynamic_graph.hpp"
#include "scalars/swing.hpp"

namespace {

struct Slopes {
  float operator()(dynamic::Value<float> angle, dynamic::Value<float> speed) const {
    bench::swing(angle, speed).backward();
    return angle.gradient() + speed.gradient();
  }
};

const bool entered = bench::enter<bench::Swing<Slopes>>(bench::swing_name, "dynamic graph");

}  // namespace
