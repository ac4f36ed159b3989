#include "kernels/direct_convolution.h"

namespace vmexe {

void DirectConvolution::Run(const GemmBlock& block, RowRing input, const Finish& finish,
                            float* out) const {
  const int64_t columns = conv_.weights.stack.columns;
  for (int64_t group = 0; group < conv_.weights.stack.count; ++group) {
    BlockProduct product = {.b = conv_.weights[group],
                            .first_column = block.first_column,
                            .end_column = block.end_column,
                            .bias = conv_.bias != nullptr ? conv_.bias + group * columns : nullptr,
                            .out = out + group * columns,
                            .out_stride = conv_.g.output_channels,
                            .finish = finish.From(group * columns)};
    windows_.Locate(block, input, group, product);
    multiplier_(product, block.worker);
  }
}

}  // namespace vmexe
