# Compiler settings, and the function that declares a layer.

set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "vmexe needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, but "
    "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. Set CC and CXX, and use a new build folder.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Without contraction, a multiply and an add are fused only where the code says
# so, and results do not depend on what the compiler inlined.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
# Nothing reads errno or the floating-point flags, and keeping them would stop loops being vectorized.
add_compile_options(-fno-math-errno -fno-trapping-math)
# GCC sees uninitialized reads in optional and InlinedVector that are not there.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
# Debian's abseil includes <ciso646>, which has a #warning.
add_compile_options(-Wno-cpp)
add_link_options(LINKER:--as-needed)
add_compile_definitions(VMEXE_VERSION="${PROJECT_VERSION}")

# A wheel may not count on so new a libstdc++, and Python may have loaded an older one.
if(SKBUILD)
  add_link_options(-static-libstdc++)
endif()

if(VMEXE_SANITIZE)
  add_compile_options(-fsanitize=${VMEXE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${VMEXE_SANITIZE})
endif()

# vmexe_layer(NAME SOURCES files... USES targets...)
function(vmexe_layer name)
  cmake_parse_arguments(PARSE_ARGN layer "" "" "SOURCES;USES")
  add_library(${name} STATIC ${layer_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
  target_link_libraries(${name} PUBLIC ${layer_USES})
  list(LENGTH layer_SOURCES count)
  if(count GREATER 4)
    target_precompile_headers(${name} PRIVATE <algorithm> <cmath> <functional> <memory> <optional>
      <vector> <absl/container/inlined_vector.h> <absl/status/statusor.h> <absl/strings/str_cat.h>)
  endif()
endfunction()
