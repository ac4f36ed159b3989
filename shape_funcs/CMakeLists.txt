vmexe_layer(vmexe_shape_funcs
  SOURCES
    activation.cc arithmetic.cc attention.cc attributes.cc boxes.cc chain.cc indexing.cc movement.cc
    numerics.cc quantized.cc recurrent.cc reshaping.cc sampling.cc selection.cc shape_context.cc
    window.cc
  USES vmexe_base)
