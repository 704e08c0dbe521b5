// Each of these functions must compile to a fused multiply-add wherever the processor has one.
#include <constgrad/simd/pack.hpp>
#include <cstddef>

template <class T, std::size_t Bytes>
void multiply_add(constgrad::simd::Pack<T, Bytes / sizeof(T)>* x) {
  x[0] = fma(x[0], x[1], x[2]);
}

template void multiply_add<float, 16>(constgrad::simd::Pack<float, 4>*);
template void multiply_add<double, 16>(constgrad::simd::Pack<double, 2>*);
template void multiply_add<float, 32>(constgrad::simd::Pack<float, 8>*);
template void multiply_add<double, 32>(constgrad::simd::Pack<double, 4>*);
