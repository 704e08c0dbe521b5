// expect: cannot call this reset_parameters
#include <constgrad/constgrad.hpp>

namespace reset_signature {

namespace cg = constgrad;

struct Gain : cg::Module<Gain> {
  BOOST_HANA_DEFINE_STRUCT(Gain, (cg::Parameter<float>, gain));
#ifdef MISTAKE
  void reset_parameters() { gain.at(0) = 1; }
#else
  void reset_parameters(auto& initializer) { initializer.fill(gain, 1); }
#endif
};

void run(Gain& net) { cg::initialize(net, 1); }

}  // namespace reset_signature
