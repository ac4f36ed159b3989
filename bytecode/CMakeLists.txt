add_custom_command(
  OUTPUT vmexe_generated.h
  COMMAND ${FLATC} --cpp -o ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/vmexe.fbs
  DEPENDS vmexe.fbs)

vmexe_layer(vmexe_bytecode
  SOURCES disassembler.cc operator.cc operators.cc program.cc reader.cc verifier.cc writer.cc
          ${CMAKE_CURRENT_BINARY_DIR}/vmexe_generated.h
  USES vmexe_kernels flatbuffers::flatbuffers PkgConfig::xxhash)

# Leaves FlatBuffers all in its headers. Debian's archive cannot go into a shared library.
target_compile_definitions(vmexe_bytecode PUBLIC FLATBUFFERS_LOCALE_INDEPENDENT=0)
