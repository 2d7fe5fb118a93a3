cmake_minimum_required(VERSION 3.24)
project(forgecore LANGUAGES CXX)

option(FORGECORE_WERROR "Treat compiler warnings as errors" OFF)
option(FORGECORE_SYSTEM_XSIMD "Use an installed xsimd, not the copy in pythran's wheel" OFF)
set(FORGECORE_SANITIZE "" CACHE STRING "Sanitizers of GCC or Clang to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move wide instructions into code that every CPU runs.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${FORGECORE_WERROR})

# The compiler is asked, because CMAKE_SYSTEM_PROCESSOR names the host when a Mac builds for the other architecture.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#if !__x86_64__ && !_M_X64\n#error\n#endif\nint main() {}" TARGET_IS_X86_64)
check_cxx_source_compiles("#if !__aarch64__ || _MSC_VER\n#error\n#endif\nint main() {}" TARGET_IS_ARM64)
if(TARGET_IS_X86_64)
  set(isas sse2 avx2 avx512)
elseif(TARGET_IS_ARM64)
  set(isas neon)
else()
  message(FATAL_ERROR "forgecore builds for x86-64, or for arm64 on Linux and macOS, and for one of them at a time.")
endif()

find_package(Threads REQUIRED)
find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

if(FORGECORE_SYSTEM_XSIMD)
  find_package(xsimd REQUIRED)
else()
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('pythran').submodule_search_locations[0])"
    OUTPUT_VARIABLE pythran_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  add_library(xsimd INTERFACE)
  target_include_directories(xsimd SYSTEM INTERFACE "${pythran_dir}")
endif()

include_directories(cpp)
if(MSVC)
  add_compile_options(/W3 /utf-8 /bigobj)
  set(avx2_flags /arch:AVX2 /D__FMA__)
  set(avx512_flags /arch:AVX512 /D__FMA__)
else()
  add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno)
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 warns about the placeholder values inside its own AVX-512 intrinsics.
    list(APPEND avx512_flags -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
endif()

if(FORGECORE_SANITIZE)
  add_compile_options(-fsanitize=${FORGECORE_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -O1 -g1)
  add_link_options(-fsanitize=${FORGECORE_SANITIZE})
endif()

file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/*/kernels.cpp)
file(GLOB sources CONFIGURE_DEPENDS cpp/*/*.cpp python/*.cpp)
list(REMOVE_ITEM sources ${kernel_sources})

pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE xsimd Threads::Threads)

# Each kernels.cpp is compiled once per instruction set, narrowest first: of an inline function that several objects
# hold, the linker keeps the first copy.
foreach(isa IN LISTS isas)
  add_library(kernels_${isa} OBJECT ${kernel_sources})
  target_compile_definitions(kernels_${isa} PRIVATE FORGECORE_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE ${${isa}_flags})
  target_link_libraries(kernels_${isa} PRIVATE xsimd)
  target_link_libraries(_core PRIVATE kernels_${isa})
endforeach()

install(TARGETS _core DESTINATION forgecore)
