add_executable(find_spots find_spots.c)
target_compile_options(find_spots PRIVATE -pedantic-errors)
target_link_libraries(find_spots PRIVATE vmexe::vmexe)
