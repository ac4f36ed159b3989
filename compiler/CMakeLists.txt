set(schemas)
foreach(schema frontends/onnx/onnx frontends/paddle/program frontends/tensorflow/graph)
  add_custom_command(
    OUTPUT ${schema}.pb.cc ${schema}.pb.h
    COMMAND protobuf::protoc --cpp_out ${PROJECT_BINARY_DIR} -I ${PROJECT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${schema}.proto
    DEPENDS ${schema}.proto)
  list(APPEND schemas ${CMAKE_CURRENT_BINARY_DIR}/${schema}.pb.cc)
endforeach()

add_custom_command(
  OUTPUT frontends/tflite/tflite_generated.h
  COMMAND ${FLATC} --cpp -o ${CMAKE_CURRENT_BINARY_DIR}/frontends/tflite
          ${CMAKE_CURRENT_SOURCE_DIR}/frontends/tflite/tflite.fbs
  DEPENDS frontends/tflite/tflite.fbs)

vmexe_layer(vmexe_compiler
  SOURCES
    codegen.cc compile.cc
    frontends/detection.cc frontends/einsum.cc frontends/entry.cc frontends/formats.cc
    frontends/layers.cc frontends/operation.cc frontends/quantization.cc frontends/sequence.cc
    frontends/tensor_list.cc
    frontends/onnx/containers.cc frontends/onnx/graph_importer.cc frontends/onnx/importer.cc
    frontends/onnx/lower_attention.cc frontends/onnx/lower_containers.cc
    frontends/onnx/lower_control.cc frontends/onnx/lower_conversions.cc
    frontends/onnx/lower_elementwise.cc frontends/onnx/lower_indexing.cc
    frontends/onnx/lower_linear.cc frontends/onnx/lower_microsoft.cc
    frontends/onnx/lower_movement.cc frontends/onnx/lower_normalization.cc
    frontends/onnx/lower_quantized.cc frontends/onnx/lower_random.cc
    frontends/onnx/lower_recurrent.cc frontends/onnx/lower_reductions.cc
    frontends/onnx/lower_sampling.cc frontends/onnx/lower_signals.cc frontends/onnx/lower_windows.cc
    frontends/onnx/node_context.cc frontends/onnx/operator_table.cc frontends/onnx/schedule.cc
    frontends/onnx/tensors.cc
    frontends/paddle/block_importer.cc frontends/paddle/importer.cc frontends/paddle/json_program.cc
    frontends/paddle/lower_detection.cc frontends/paddle/lower_elementwise.cc
    frontends/paddle/lower_indexing.cc frontends/paddle/lower_movement.cc
    frontends/paddle/lower_networks.cc frontends/paddle/lower_reductions.cc
    frontends/paddle/lower_windows.cc frontends/paddle/operator_table.cc
    frontends/paddle/program_desc.cc frontends/paddle/weights.cc
    frontends/relay/ast.cc frontends/relay/checker.cc frontends/relay/importer.cc
    frontends/relay/lexer.cc frontends/relay/lowering.cc frontends/relay/metadata.cc
    frontends/relay/network_operators.cc frontends/relay/operator_call.cc frontends/relay/parser.cc
    frontends/relay/source.cc frontends/relay/static_value.cc frontends/relay/tensor_operators.cc
    frontends/relay/token_reader.cc
    frontends/tensorflow/attributes.cc frontends/tensorflow/dataflow.cc
    frontends/tensorflow/graph_importer.cc frontends/tensorflow/importer.cc
    frontends/tensorflow/lower_control.cc frontends/tensorflow/lower_detection.cc
    frontends/tensorflow/lower_layers.cc frontends/tensorflow/lower_lists.cc
    frontends/tf_family/elementwise.cc frontends/tf_family/images.cc frontends/tf_family/indexing.cc
    frontends/tf_family/lowerings.cc frontends/tf_family/movement.cc
    frontends/tf_family/reductions.cc
    frontends/tflite/arithmetic.cc frontends/tflite/control.cc frontends/tflite/detection.cc
    frontends/tflite/graph_importer.cc frontends/tflite/importer.cc frontends/tflite/layers.cc
    frontends/tflite/model.cc frontends/tflite/movement.cc frontends/tflite/node_context.cc
    frontends/tflite/operator_table.cc frontends/tflite/options.cc frontends/tflite/recurrent.cc
    frontends/tflite/signals.cc
    ir/builder.cc ir/builder_control.cc ir/builder_integers.cc ir/element_inference.cc ir/emit.cc
    ir/graph.cc ir/printer.cc ir/shape_inference.cc ir/symbolic.cc ir/term.cc
    passes/attention.cc passes/channel_affines.cc passes/conv_blocks.cc passes/convolution_rules.cc
    passes/dead_code.cc passes/folding.cc passes/formulas.cc passes/fusion.cc passes/hoisting.cc
    passes/indexing_rules.cc passes/layout.cc passes/optimize.cc passes/pack_weights.cc
    passes/peephole.cc passes/planar_convolutions.cc passes/precision.cc
    passes/quantization_rules.cc passes/rewriter.cc
    passes/scaling.cc passes/simplifying_builder.cc passes/sinking.cc passes/suppression_limits.cc
    passes/transposed_convolutions.cc passes/transposed_products.cc
    ${schemas}
    ${CMAKE_CURRENT_BINARY_DIR}/frontends/tflite/tflite_generated.h
  USES vmexe_vm nlohmann_json::nlohmann_json protobuf::libprotobuf-lite)

# Most of its files need little else. The release build goes without, as clang-tidy reads its commands.
if(VMEXE_SANITIZE)
  target_precompile_headers(vmexe_compiler PRIVATE ir/term.h)
endif()
