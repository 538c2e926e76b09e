// Instruction sets, and how one kernel source serves them all.
//
// A *.simd.cpp file is compiled once for each set, with HMMTAIL_ISA naming its namespace. Every inline function that
// such a file uses must live in that namespace too, or the linker may hand its AVX copy to every caller. So kernels use
// no standard containers or algorithms: they take plain views, and allocate with Buffer.
#pragma once

#ifndef HMMTAIL_ISA
#define HMMTAIL_ISA portable
#endif

namespace hmmtail {

// `reference` is no instruction set: it asks for the scalar log-space recurrences.
enum class Isa { reference, baseline, avx2, avx512 };

bool is_supported(Isa isa);

inline namespace HMMTAIL_ISA {}

}  // namespace hmmtail

// Declares a kernel for each instruction set. Use it directly inside `namespace hmmtail`.
#define HMMTAIL_KERNEL(...) \
  namespace baseline {      \
  __VA_ARGS__;              \
  }                         \
  namespace avx2 {          \
  __VA_ARGS__;              \
  }                         \
  namespace avx512 {        \
  __VA_ARGS__;              \
  }

// The build of a kernel for this instruction set.
#if defined(__x86_64__)
#define HMMTAIL_DISPATCH(isa, name) \
  ((isa) == Isa::avx512 ? avx512::name : (isa) == Isa::avx2 ? avx2::name : baseline::name)
#else
#define HMMTAIL_DISPATCH(isa, name) ((void)(isa), +baseline::name)  // GCC resolves a template only with the +
#endif
