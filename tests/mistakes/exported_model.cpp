// expect: exported from another model
#include <constgrad/constgrad.hpp>
#include <constgrad/nn/embedded.hpp>

namespace exported_model {

namespace cg = constgrad;

constexpr float numbers[]{1, 2};
constexpr auto fingerprint = cg::detail::fingerprint(cg::Layer<1, 1, cg::Tanh>{});
#ifdef MISTAKE
inline constexpr auto net = cg::embedded<cg::Layer<1, 1, cg::ReLU>, fingerprint>(numbers);
#else
inline constexpr auto net = cg::embedded<cg::Layer<1, 1, cg::Tanh>, fingerprint>(numbers);
#endif

}  // namespace exported_model
