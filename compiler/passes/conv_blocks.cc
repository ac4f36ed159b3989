#include <algorithm>
#include <optional>
#include <vector>

#include "compiler/ir/emit.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/transposed_convolutions.h"

namespace vmexe {
namespace ir {
namespace {

using Attrs = ConvBlockAttrs;
using Kind = Attrs::Stage::Kind;

// Every band passes over all weights of a block, so a long one must keep them in cache.
constexpr int64_t kMaxCachedWeights = 32 * 1024;
// Pictures have no more.
constexpr int64_t kMaxInterleavedChannels = 4;

// The sizes of the weights, if the node is a float32 convolution of an image in one group.
std::optional<Shape> UngroupedWeights(const Node& node) {
  if (node.op != &ops::kConv) return std::nullopt;
  const std::optional<Shape> shape = node.inputs[1]->type.StaticShape();
  const bool fits = shape && shape->rank() == 5 && (*shape)[0] == 1 &&
                    node.outputs[0]->type.dtype == DType::kFloat32 && node.outputs[0]->type.shape;
  return fits ? shape : std::nullopt;
}

// A node as a conv_block.
struct Block {
  Attrs::Stage& last() { return attrs.stages[attrs.num_stages() - 1]; }
  int64_t CountWeights() const {
    int64_t count = 0;
    for (int stage = 0; stage < attrs.num_stages(); ++stage) {
      if (const Value* weights = operands[Attrs::WeightsOf(stage)])
        count += weights->type.StaticShape()->count();
    }
    return count;
  }

  Attrs attrs;
  Values operands;
};

std::optional<Attrs::Stage> AsStage(const Node& node) {
  if (node.op == nullptr || node.inputs.empty() || !node.outputs[0]->type.HasRank(4) ||
      !node.inputs[0]->type.HasRank(4) || node.outputs[0]->type.dtype != DType::kFloat32)
    return std::nullopt;
  if (const TransposeAttrs* transpose = node.As(ops::kTranspose)) {
    const bool interleaves =
        transpose->permutation == std::vector<int64_t>{0, 2, 3, 1} &&
        AtMost(node.outputs[0]->type.shape->back(), kMaxInterleavedChannels).Is(1);
    return interleaves ? std::optional(Attrs::Stage{Kind::kInterleave}) : std::nullopt;
  }
  if (const PoolAttrs* pool = node.As(ops::kPool); pool != nullptr && pool->kind == Pooling::kMax)
    return {{Kind::kMaxPool, pool->kernel, pool->window, pool->rounding}};
  if (const ConvAttrs* depthwise = node.As(ops::kDepthwiseConv)) {
    const std::optional<Shape> weights = node.inputs[1]->type.StaticShape();
    if (!weights) return std::nullopt;
    return {{Kind::kDepthwise, {(*weights)[0], (*weights)[1]}, depthwise->window}};
  }
  const std::optional<Shape> weights = UngroupedWeights(node);
  // A wide kernel over many channels is better left to Winograd.
  if (!weights || (weights->Count(1, 3) > 1 && (*weights)[3] >= kPanelWidth)) return std::nullopt;
  return {{Kind::kConv, {(*weights)[1], (*weights)[2]}, node.As(ops::kConv)->window}};
}

std::optional<Block> AsBlock(const Node& node, Values operands) {
  if (const Attrs* attrs = node.As(ops::kConvBlock)) {
    operands.resize(std::max<size_t>(operands.size(), Attrs::kNumOperands));
    return Block{*attrs, std::move(operands)};
  }
  const std::optional<Attrs::Stage> stage = AsStage(node);
  if (!stage) return std::nullopt;
  Block block = {.operands = std::move(operands)};
  block.attrs.stages[0] = *stage;
  if (stage->has_weights()) block.attrs.epilogue = *node.op->chain(node.attrs.get());
  block.operands.resize(std::max<size_t>(block.operands.size(), kOperandsWithBias));
  block.operands.insert(block.operands.begin() + kOperandsWithBias,
                        Attrs::kNumOperands - kOperandsWithBias, nullptr);
  return block;
}

// `next` has one stage.
bool PaysToJoin(Block& block, Block& next) {
  const int stages = block.attrs.num_stages();
  const Kind before = block.last().kind;
  const Attrs::Stage& stage = next.last();
  if (stages == Attrs::kMaxStages || stage.kind == Kind::kInterleave) return false;
  if (stage.kind != Kind::kConv) return stages == 1 || block.CountWeights() <= kMaxCachedWeights;
  const Shape weights = *next.operands[1]->type.StaticShape();
  const bool widens = weights[4] > weights[3];
  if (before == Kind::kDepthwise && weights.Count(1, 3) == 1 && !widens) return true;
  // The wide image had better not be the one that ends a block.
  return block.CountWeights() + weights.count() <= kMaxCachedWeights &&
         (!widens || stages + 3 <= Attrs::kMaxStages);
}

// Fails unless the block's epilogue is only an activation.
std::optional<Block> Joined(Block block, Block next) {
  const std::optional<SimpleEpilogue> simple =
      block.attrs.epilogue.empty()
          ? SimpleEpilogue()
          : AsSimple(block.attrs.epilogue, [&](int index) {
              return SingleFloat(block.operands[Attrs::kNumOperands + index - 1]);
            });
  if (!simple || simple->residual != 0) return std::nullopt;
  block.last().activation = simple->activation;
  const int stage = block.attrs.num_stages();
  block.attrs.stages[stage] = next.last();
  block.attrs.epilogue = next.attrs.epilogue;
  block.operands[Attrs::WeightsOf(stage)] = next.operands[Attrs::WeightsOf(0)];
  block.operands[Attrs::BiasOf(stage)] = next.operands[Attrs::BiasOf(0)];
  block.operands.resize(Attrs::kNumOperands);
  block.operands.insert(block.operands.end(), next.operands.begin() + Attrs::kNumOperands,
                        next.operands.end());
  while (block.operands.back() == nullptr) block.operands.pop_back();
  return block;
}

class ConvBlockFusion final : public Rewriter {
 public:
  explicit ConvBlockFusion(const Module& module) : Rewriter(module), uses_(CountUses(module)) {}

 private:
  void Rewrite(const Node& node) override {
    Value* replacement = node.op == &ops::kConvTranspose
                             ? UntransposeStrided(builder(), node, MapAll(node.inputs))
                             : JoinToSource(node);
    if (replacement == nullptr) return Copy(node);
    Bind(node.outputs, {replacement});
  }

  Value* JoinToSource(const Node& node) {
    if (!AsStage(node)) return nullptr;
    const Value* image = node.inputs[0];
    const Node* source = Map(image)->producer;
    if (source == nullptr || uses_[image->id] != 1 || image->region != node.outputs[0]->region ||
        image->IsKnown())
      return nullptr;
    std::optional<Block> block = AsBlock(*source, source->inputs);
    std::optional<Block> next = AsBlock(node, MapAll(node.inputs));
    if (!block || !next || !PaysToJoin(*block, *next)) return nullptr;
    const std::optional<Block> joined = Joined(*std::move(block), *std::move(next));
    if (!joined) return nullptr;
    builder().set_origin(absl::StrCat(source->origin, " with ", node.origin));
    return builder().Invoke(ops::kConvBlock, joined->operands, joined->attrs);
  }

  std::vector<int> uses_;
};

}  // namespace

absl::StatusOr<Module> FuseConvBlocks(const Module& module) {
  return ConvBlockFusion(module).Run();
}

}  // namespace ir
}  // namespace vmexe
