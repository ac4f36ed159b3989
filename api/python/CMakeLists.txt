find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(pybind11 3 CONFIG REQUIRED)

pybind11_add_module(vmexe_python NO_EXTRAS compile.cc module.cc session.cc)
target_link_libraries(vmexe_python PRIVATE vmexe_c_api vmexe_compiler)
target_link_options(vmexe_python PRIVATE LINKER:--exclude-libs,ALL)

# With build/python on PYTHONPATH, the package works without being installed.
set(package ${PROJECT_BINARY_DIR}/python/vmexe)
set_target_properties(vmexe_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS vmexe/*.py)
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS vmexe_python DESTINATION vmexe)
  install(TARGETS vmc vmrun DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
