vmexe_layer(vmexe_kernels
  SOURCES
    attention.cc bfloat16.cc block_step.cc boxes.cc chain_runner.cc channel_parameters.cc
    conv_block.cc conv_transpose.cc convolution.cc copy.cc direct_convolution.cc elementwise.cc
    epilogue.cc fourier.cc gemm.cc indexing.cc matmul.cc matrix_batch.cc movement.cc multiplier.cc
    numerics.cc packing.cc parallel.cc plain_convolution.cc pooling.cc quantized_depthwise.cc
    quantized_elementwise.cc quantized_product.cc ranking.cc recurrent.cc reduction.cc regions.cc
    remap.cc resize.cc sampling.cc scalar_steps.cc selection.cc softmax.cc suppression.cc team.cc
    top_k.cc watch.cc window_geometry.cc winograd.cc word_image.cc word_product.cc
    simd/blend.cc simd/dot_products.cc simd/double_product.cc simd/extensions.cc simd/few_rows.cc
    simd/float_steps.cc simd/gates.cc simd/integer_steps.cc simd/limit.cc simd/microkernel.cc
    simd/narrow_product.cc simd/overlap.cc simd/paired_product.cc simd/pool_rows.cc
    simd/quantized_rows.cc simd/rare_steps.cc simd/statistics.cc simd/transpose.cc
    simd/vectorized.cc simd/window_rows.cc simd/winograd.cc simd/words.cc
  USES vmexe_shape_funcs hwy::hwy hwy::hwy_contrib OpenMP::OpenMP_CXX)

# Leaves AVX-512, AVX2, SSE4, NEON and the portable baseline. The kernels keep
# vectors in arrays, which SVE's sizeless ones cannot be.
target_compile_definitions(vmexe_kernels PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# That baseline has one lane. Four emulated ones would add minutes to the build, and a tenth to the library.
target_compile_definitions(vmexe_kernels PUBLIC HWY_BROKEN_EMU128=1)

# Without it, a prefetch for writing leaves the line shared with the core that last held it.
# Processors that lack the instruction pass over it.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(vmexe_kernels PRIVATE -mprfchw)
endif()

get_target_property(vector_sources vmexe_kernels SOURCES)
list(FILTER vector_sources INCLUDE REGEX ^simd/)
# They have pragmas and flags of their own.
set_source_files_properties(${vector_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# These checks keep the tiles' vectors out of registers, and then each file takes minutes to build.
# Accesses are still checked by AddressSanitizer.
set(dropped_checks null,alignment,object-size)
if(VMEXE_SANITIZE MATCHES fuzzer)
  set(dropped_checks undefined,fuzzer-no-link)
endif()
if(VMEXE_SANITIZE MATCHES address)
  set_source_files_properties(${vector_sources} PROPERTIES COMPILE_OPTIONS
    "-fno-sanitize=${dropped_checks};-fno-sanitize-address-use-after-scope")
endif()
