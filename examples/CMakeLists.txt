# Part of the build of vmexe, or else a project of its own that uses an installed one.
cmake_minimum_required(VERSION 4.4)
project(vmexe_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(vmexe 1.0 REQUIRED)
endif()
find_package(Threads REQUIRED)

add_executable(find_spots find_spots.c)
target_link_libraries(find_spots PRIVATE vmexe::vmexe)

add_executable(serve_spots serve_spots.c)
target_compile_features(serve_spots PRIVATE c_std_23)
target_link_libraries(serve_spots PRIVATE vmexe::vmexe Threads::Threads)

add_executable(count_spots count_spots.cc)
target_link_libraries(count_spots PRIVATE vmexe::vmexe Threads::Threads)

# Hosts are often older than vmexe, so these hold its headers to the oldest standards they promise.
set_target_properties(find_spots count_spots PROPERTIES
  C_STANDARD 99 CXX_STANDARD 17 COMPILE_OPTIONS -pedantic-errors)
