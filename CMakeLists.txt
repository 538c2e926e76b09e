cmake_minimum_required(VERSION 3.18...4.0)
project(hmmtail LANGUAGES CXX)

option(HMMTAIL_WERROR "Treat compiler warnings as errors" OFF)
set(HMMTAIL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # It could move code from one instruction set into another.

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

# These can hide an underflow from cpp/core/range.hpp. It refuses them too, but Clang announces only some by a macro.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(unsafe "-Ofast|-ffast-math|-ffp-model=(fast|aggressive)|-f(unsafe|associative|reciprocal|finite|no-trapping)-math")
if("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}" MATCHES "${unsafe}|-fno-honor-|-fdenormal-fp-math")
  message(FATAL_ERROR "hmmtail needs IEEE arithmetic to detect underflow: remove ${CMAKE_MATCH_0} from CXXFLAGS")
endif()

include_directories(cpp)
add_compile_options(-Wall -Wextra -ffp-contract=fast -fno-math-errno $<$<BOOL:${HMMTAIL_WERROR}>:-Werror>)
add_compile_options($<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-inline-namespace-reopened-noninline>) # HMMTAIL_KERNEL
if(HMMTAIL_SANITIZE)
  add_compile_options(-fsanitize=${HMMTAIL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  add_link_options(-fsanitize=${HMMTAIL_SANITIZE})
endif()

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS cpp/*.simd.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
list(REMOVE_ITEM sources ${kernels})

pybind11_add_module(_core ${sources})
target_link_libraries(_core PRIVATE Threads::Threads)

# Each *.simd.cpp is compiled once for each instruction set, into a namespace of that name (see cpp/core/isa.hpp).
function(add_instruction_set name)
  add_library(${name} OBJECT ${kernels})
  target_compile_definitions(${name} PRIVATE HMMTAIL_ISA=${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(_core PRIVATE ${name})
endfunction()

add_instruction_set(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" HMMTAIL_X86)
if(HMMTAIL_X86)
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma)
endif()

install(TARGETS _core DESTINATION hmmtail)
