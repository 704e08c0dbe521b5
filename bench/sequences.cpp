// Streaming recurrent layers, one sample at a time, beside the same cells written by hand on fixed-size Eigen.
#include <Eigen/Core>
#include <cstddef>
#include <string>

#include "constgrad/constgrad.hpp"
#include "harness/entry.hpp"

namespace {

namespace cg = constgrad;

template <class Cell, std::size_t In, std::size_t Hidden>
struct Stream {
  using Layer = cg::Recurrent<Cell, In, Hidden, 1, float>;
  static constexpr std::size_t length = 256;
  Layer layer;
  cg::Tensor<float, length, In> signal;

  Stream() {
    cg::initialize(layer, 1);
    cg::Random random;
    for (float& sample : signal) sample = (2 * random.uniform<float>()) - 1;
  }
};

template <class Cell, std::size_t In, std::size_t Hidden>
struct Ours : Stream<Cell, In, Hidden> {
  typename Ours::Layer::template State<> state;

  double iterate(std::size_t i) {
    const auto [y, next] = this->layer(cg::view<In>(&this->signal(i % Ours::length, 0)), state);
    state = next;
    return static_cast<double>(y[0]);
  }
};

template <class Cell, int In, int Hidden>
struct ByHand : Stream<Cell, In, Hidden> {
  static constexpr int gates = Cell::gates * Hidden;
  template <int Rows, int Columns = 1>
  using Matrix = Eigen::Matrix<float, Rows, Columns>;

  Matrix<gates, In> from_input;
  Matrix<gates, Hidden> from_h;
  Matrix<gates> input_bias;
  Matrix<gates> h_bias;
  Matrix<Hidden> h = Matrix<Hidden>::Zero();
  Matrix<Hidden> c = Matrix<Hidden>::Zero();

  ByHand() {
    const auto& weights = boost::hana::at_c<0>(this->layer.layers);
    for (int i = 0; i < gates; ++i) {
      for (int j = 0; j < In; ++j) from_input(i, j) = weights.weight_ih(i, j);
      for (int j = 0; j < Hidden; ++j) from_h(i, j) = weights.weight_hh(i, j);
      input_bias(i) = weights.bias_ih(i);
      h_bias(i) = weights.bias_hh(i);
    }
  }

  double iterate(std::size_t i) {
    Matrix<gates> a = input_bias;
    Matrix<gates> b = h_bias;
    a.noalias() += from_input * Matrix<In>::Map(&this->signal(i % ByHand::length, 0));
    b.noalias() += from_h * h;
    const auto part = [](auto& vector, int index) { return vector.template segment<Hidden>(index * Hidden).array(); };
    if constexpr (Cell::parts == 2) {
      a += b;
      c = (part(a, 1).logistic() * c.array()) + (part(a, 0).logistic() * part(a, 2).tanh());
      h = part(a, 3).logistic() * c.array().tanh();
    } else {
      const Matrix<2 * Hidden> open = (a + b).template head<2 * Hidden>().array().logistic();
      const Matrix<Hidden> n = (part(a, 2) + (part(open, 0) * part(b, 2))).tanh();
      h = n.array() + (part(open, 1) * (h - n).array());
    }
    return static_cast<double>(h(0));
  }
};

template <class Cell, std::size_t In, std::size_t Hidden>
bool enter_stream() {
  const std::string workload = std::string("stream ").append(Cell::name) + " " + std::to_string(In) + "-" +
                               std::to_string(Hidden) + ", one sample";
  return bench::enter<Ours<Cell, In, Hidden>>(workload, bench::ours) &&
         bench::enter<ByHand<Cell, In, Hidden>>(workload, "Eigen by hand");
}

const bool entered = enter_stream<cg::cell::LSTM, 1, 40>() && enter_stream<cg::cell::GRU, 1, 40>() &&
                     enter_stream<cg::cell::LSTM, 6, 13>() && enter_stream<cg::cell::GRU, 16, 64>();

}  // namespace
