// A library to preload, so that peers which pick their kernels at run time see a processor without AVX-512.
//
// Linux can make the CPUID instruction fault. The handler then answers in its place.
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <string_view>

namespace {

bool allow_cpuid(bool allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed ? 1L : 0L) == 0; }

void answer_cpuid(int /*signal*/, siginfo_t* info, void* context) {
  greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto* const instruction =
      reinterpret_cast<const char*>(registers[REG_RIP]);  // NOLINT(performance-no-int-to-ptr)
  if (info->si_code != SI_KERNEL || std::memcmp(instruction, "\x0f\xa2", 2) != 0) {
    std::signal(SIGSEGV, SIG_DFL);  // A real fault, which now repeats and ends the program.
    return;
  }
  const auto leaf = static_cast<unsigned>(registers[REG_RAX]);
  const auto subleaf = static_cast<unsigned>(registers[REG_RCX]);
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  allow_cpuid(true);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(false);
  if (leaf == 7 && subleaf == 0) {
    b &= ~static_cast<unsigned>(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW |
                                bit_AVX512VL);
    c &= ~static_cast<unsigned>(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_AVX512BITALG |
                                bit_AVX512VPOPCNTDQ);
    d &= ~static_cast<unsigned>(bit_AVX512FP16);
  } else if (leaf == 7 && subleaf == 1) {
    a &= ~static_cast<unsigned>(bit_AVX512BF16);
  }
  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

[[gnu::constructor]] void hide_avx512(int /*count*/, char** arguments) {
  __builtin_cpu_init();
  // g++, which torch.compile starts, has its own handler for this signal.
  if (!__builtin_cpu_supports("avx512f") || std::string_view(arguments[0]).ends_with("cc1plus")) return;
  struct sigaction action{};
  action.sa_sigaction = answer_cpuid;
  action.sa_flags = SA_SIGINFO;
  if (sigaction(SIGSEGV, &action, nullptr) != 0 || !allow_cpuid(false)) {
    std::perror("AVX-512 cannot be hidden from the peers on this machine");
    _exit(1);
  }
}

}  // namespace
