cmake_minimum_required(VERSION 3.25)
project(vmexe VERSION 0.1.0 LANGUAGES C CXX)

option(VMEXE_BUILD_COMPILER "Build vmc, which needs protobuf, as do the tests and Python" ON)
option(VMEXE_BUILD_TESTS "Build the tests and the microbenchmarks" OFF)
option(VMEXE_BUILD_PYTHON "Build the Python package, which needs pybind11" OFF)
set(VMEXE_SANITIZE "" CACHE STRING "The sanitizers to build with, as for -fsanitize")

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)

# Each layer may use only those listed before it.
add_subdirectory(base)
add_subdirectory(shape_funcs)
add_subdirectory(kernels)
add_subdirectory(bytecode)
add_subdirectory(loader)
add_subdirectory(vm)
if(VMEXE_BUILD_COMPILER)
  add_subdirectory(compiler)
endif()
add_subdirectory(api)
add_subdirectory(tools)

if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(VMEXE_BUILD_PYTHON)
  add_subdirectory(api/python)
endif()

if(VMEXE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
