// What the lowerings of convolutions share.
#ifndef VMEXE_COMPILER_FRONTENDS_ONNX_WINDOWS_H_
#define VMEXE_COMPILER_FRONTENDS_ONNX_WINDOWS_H_

#include "compiler/frontends/layers.h"
#include "compiler/frontends/onnx/node_context.h"

namespace vmexe {
namespace onnx {

// The operands of a convolution node as the core operators take them, and its attributes.
struct ChannelsLastConv {
  int spatial;
  Term x;
  Term weights;
  Window window;
};
ChannelsLastConv ReadConv(NodeContext& n, Term x, Term weights);

// Reads the node's attributes, and convolves these operands as they say.
Term Convolve(NodeContext& n, Term x, Term weights, Value* bias);

}  // namespace onnx
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_ONNX_WINDOWS_H_
