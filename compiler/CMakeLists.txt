set(onnx_schema compiler/frontends/onnx/onnx)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/${onnx_schema}.pb.cc ${PROJECT_BINARY_DIR}/${onnx_schema}.pb.h
  COMMAND protobuf::protoc --cpp_out ${PROJECT_BINARY_DIR} -I ${PROJECT_SOURCE_DIR}
          ${PROJECT_SOURCE_DIR}/${onnx_schema}.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/${onnx_schema}.proto)

vmexe_layer(vmexe_compiler
  SOURCES codegen.cc compile.cc
          frontends/onnx/graph_importer.cc frontends/onnx/importer.cc
          frontends/onnx/lower_arithmetic.cc frontends/onnx/lower_control.cc
          frontends/onnx/lower_layers.cc frontends/onnx/lower_movement.cc
          frontends/onnx/node_context.cc frontends/onnx/schedule.cc frontends/onnx/tensors.cc
          ${PROJECT_BINARY_DIR}/${onnx_schema}.pb.cc
          ir/builder.cc ir/builder_control.cc ir/builder_integers.cc ir/element_inference.cc
          ir/emit.cc ir/graph.cc ir/printer.cc ir/shape_inference.cc ir/symbolic.cc
          passes/channel_affines.cc passes/dead_code.cc passes/fusion.cc passes/layout.cc
          passes/optimize.cc passes/pack_weights.cc passes/peephole.cc passes/rewriter.cc
          passes/simplifying_builder.cc
  USES vmexe_vm protobuf::libprotobuf-lite)
