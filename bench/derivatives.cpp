// Jacobians and a physics-informed training step. Their peer is JAX.
#include <cstddef>
#include <filesystem>
#include <string>

#include "common/oscillator.hpp"
#include "constgrad/constgrad.hpp"
#include "constgrad/io/safetensors.hpp"
#include "harness/entry.hpp"

namespace {

namespace cg = constgrad;

template <class Net, std::size_t... Sizes>
struct Problem {
  BOOST_HANA_DEFINE_STRUCT(Problem, (Net, model), (cg::Buffer<float, Sizes...>, x));
};

template <class Net, std::size_t... Sizes>
struct Drawn {
  Problem<Net, Sizes...> problem;

  Drawn() {
    cg::initialize(problem, 1);
    cg::Random random;
    for (float& number : problem.x.storage()) number = random.uniform<float>();
  }
  void save(const std::filesystem::path& path) const { cg::save(problem, path); }
};

/// Each Jacobian's sum moves the next input.
template <std::size_t In, std::size_t... Widths>
struct Jacobian : Drawn<typename cg::MLP<In, Widths...>::template with<cg::Tanh>, 8, In> {
  static constexpr const char* kind = "jacobian";
  float last = 0;

  double iterate(std::size_t i) {
    last = cg::sum(cg::jacobian(this->problem.model, cg::view<In>(&this->problem.x(i % 8, 0)) + last));
    return static_cast<double>(last);
  }
};

struct Physics : Drawn<example::Oscillator, 8, 64, 1> {
  static constexpr const char* kind = "physics";
  cg::Adam<example::Oscillator> optimizer;

  double iterate(std::size_t i) {
    return static_cast<double>(
        cg::train_step(example::oscillator_loss, problem.model, optimizer, cg::view<64, 1>(&problem.x(i % 8, 0, 0))));
  }
};

const bool entered = bench::enter<Jacobian<16, 64, 64, 4>>("Jacobian of 16-64-64-4, tanh", bench::ours) &&
                     bench::enter<Jacobian<3, 40, 11>>("Jacobian of 3-40-11, tanh", bench::ours) &&
                     bench::enter<Jacobian<24, 96, 96, 20>>("Jacobian of 24-96-96-20, tanh", bench::ours) &&
                     bench::enter<Physics>("train 1-32-32-1 on its second derivative, batch 64", bench::ours);

}  // namespace
