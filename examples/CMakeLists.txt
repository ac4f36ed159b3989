add_executable(find_peaks find_peaks.c)
target_compile_options(find_peaks PRIVATE -pedantic-errors)
target_link_libraries(find_peaks PRIVATE vmexe::vmexe)
