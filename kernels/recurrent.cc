#include "kernels/recurrent.h"

#include <algorithm>

#include "kernels/gemm.h"
#include "kernels/packing.h"
#include "kernels/parallel.h"
#include "kernels/simd/gates.h"

namespace vmexe {
namespace {

enum class Cell { kLstm, kGruResetBeforeProduct, kGruResetAfterProduct };

// A lane is one row of the batch in one direction. Lanes are independent, and
// their running states live in the final-state outputs.
class Recurrence {
 public:
  Recurrence(Cell cell, Direction direction, const KernelContext& k, float cell_limit = 0)
      : k_(k),
        cell_(cell),
        cell_limit_(cell_limit),
        direction_(direction),
        steps_(k.output().shape[0]),
        directions_(k.output().shape[1]),
        batch_(k.output().shape[2]),
        units_(k.output().shape[3]),
        width_(k.input(RecurrentAttrs::kHiddenWeights).shape.back()),
        lengths_(k.optional_input(RecurrentAttrs::kLengths)) {}

  absl::Status Run() {
    for (int64_t row = 0; row < batch_; ++row) {
      if (Length(row) < 0 || Length(row) > steps_) {
        return OutOfRange("a sequence length of ", Length(row), " is outside [0, ", steps_, "]");
      }
    }
    for (int output = 1; output < std::ssize(k_.outputs); ++output) {
      const TensorView& state = k_.output(output);
      const float* initial = k_.optional_floats(RecurrentAttrs::kHidden + output - 1);
      for (int64_t lane = 0; lane < directions_ * batch_; ++lane) {
        if (initial != nullptr && (lengths_ == nullptr || Length(lane % batch_) > 0)) {
          std::copy_n(initial + lane * units_, units_, state.floats() + lane * units_);
        } else {
          std::fill_n(state.floats() + lane * units_, units_, 0.0f);
        }
      }
    }
    if (steps_ == 0) return absl::OkStatus();
    const int64_t lanes = directions_ * batch_;
    VMEXE_RETURN_IF_ERROR(ProjectInputs());
    VMEXE_ASSIGN_OR_RETURN(const PanelStack weights, Weights(RecurrentAttrs::kHiddenWeights));
    VMEXE_ASSIGN_OR_RETURN(from_hidden_, k_.Scratch<float>(lanes * width_));
    if (cell_ == Cell::kGruResetBeforeProduct) {
      VMEXE_ASSIGN_OR_RETURN(reset_hidden_, k_.Scratch<float>(lanes * units_));
      VMEXE_ASSIGN_OR_RETURN(from_reset_, k_.Scratch<float>(lanes * width_));
    }
    const int workers =
        WorkersFor(k_.threads, static_cast<double>(lanes * steps_) * CyclesPerStep());
    ShareOut(workers, lanes, [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t direction = begin / batch_; direction * batch_ < end; ++direction) {
        RunLanes(weights[direction], direction, std::max(begin, direction * batch_),
                 std::min(end, (direction + 1) * batch_));
      }
    });
    return absl::OkStatus();
  }

 private:
  double CyclesPerStep() const {
    return 100 + CyclesPerRow(units_, width_) + static_cast<double>(width_);
  }

  int64_t Length(int64_t row) const {
    return lengths_ != nullptr ? lengths_->IntegerAt(row) : steps_;
  }

  absl::StatusOr<PanelStack> Weights(int operand) const {
    return PanelsOf(k_.input(operand), MatrixStack(k_.input(operand).shape), k_);
  }

  // Half 0 is for inputs, and half 1 for the hidden state.
  const float* Bias(int64_t direction, int half) const {
    const float* bias = k_.optional_floats(RecurrentAttrs::kBias);
    return bias != nullptr ? bias + (2 * direction + half) * width_ : nullptr;
  }

  // The inputs of all steps need no state, so they make one large product.
  absl::Status ProjectInputs() {
    VMEXE_ASSIGN_OR_RETURN(const PanelStack weights, Weights(RecurrentAttrs::kInputWeights));
    const GemmTiling::Sizes sizes = {.matrices = directions_,
                                     .rows = steps_ * batch_,
                                     .depth = weights.stack.rows,
                                     .columns = width_};
    VMEXE_ASSIGN_OR_RETURN(from_input_, k_.Scratch<float>(sizes.rows * width_, directions_));
    const auto multiply = [&](const GemmBlock& block) {
      MultiplyRows(k_.input(RecurrentAttrs::kData).floats() + block.first_row * sizes.depth,
                   sizes.depth,
                   {.rows = block.rows,
                    .b = weights[block.matrix],
                    .first_column = block.first_column,
                    .end_column = block.end_column,
                    .bias = Bias(block.matrix, 0),
                    .out = from_input_ + (block.matrix * sizes.rows + block.first_row) * width_,
                    .out_stride = width_});
    };
    GemmTiling(sizes, Multiplier(), k_.threads).Run(multiply, nullptr);
    return absl::OkStatus();
  }

  void RunLanes(Panels weights, int64_t direction, int64_t begin, int64_t end) const {
    const bool reverse = direction_ == Direction::kReverse || direction == 1;
    float* hidden = k_.output(1).floats();
    const auto multiply = [&](const float* states, int64_t first_column, int64_t end_column,
                              float* out) {
      MultiplyRows(states + begin * units_, units_,
                   {.rows = end - begin,
                    .b = weights,
                    .first_column = first_column,
                    .end_column = end_column,
                    .bias = Bias(direction, 1),
                    .out = out + begin * width_,
                    .out_stride = width_});
    };
    Lookout lookout;
    const double cycles = static_cast<double>(end - begin) * CyclesPerStep();
    for (int64_t i = 0; i < steps_ && !lookout.MustStopAfter(cycles); ++i) {
      const int64_t step = reverse ? steps_ - 1 - i : i;
      // Indexed by lane, like the states.
      const float* from_input = from_input_ + (direction * (steps_ - 1) + step) * batch_ * width_;
      if (cell_ == Cell::kGruResetBeforeProduct) {
        const int64_t candidate = 2 * units_;
        multiply(hidden, 0, candidate, from_hidden_);
        for (int64_t lane = begin; lane < end; ++lane) {
          GruReset(from_input + lane * width_, from_hidden_ + lane * width_, units_,
                   hidden + lane * units_, reset_hidden_ + lane * units_);
        }
        multiply(reset_hidden_, candidate - candidate % kPanelWidth, width_, from_reset_);
        for (int64_t lane = begin; lane < end; ++lane) {
          std::copy_n(from_reset_ + lane * width_ + candidate, units_,
                      from_hidden_ + lane * width_ + candidate);
        }
      } else {
        multiply(hidden, 0, width_, from_hidden_);
      }
      for (int64_t lane = begin; lane < end; ++lane) {
        float* out = k_.output().floats() + (step * directions_ * batch_ + lane) * units_;
        if (step < Length(lane - direction * batch_)) {
          ApplyGates(from_input + lane * width_, lane);
          std::copy_n(hidden + lane * units_, units_, out);
        } else {
          std::fill_n(out, units_, 0.0f);
        }
      }
    }
  }

  void ApplyGates(const float* from_input, int64_t lane) const {
    const float* from_hidden = from_hidden_ + lane * width_;
    float* hidden = k_.output(1).floats() + lane * units_;
    if (cell_ == Cell::kLstm) {
      LstmGates(from_input, from_hidden, units_, cell_limit_, k_.output(2).floats() + lane * units_,
                hidden);
    } else {
      GruGates(from_input, from_hidden, units_, cell_ == Cell::kGruResetAfterProduct, hidden);
    }
  }

  const KernelContext& k_;
  Cell cell_;
  float cell_limit_;
  Direction direction_;
  int64_t steps_;
  int64_t directions_;
  int64_t batch_;
  int64_t units_;
  int64_t width_;  // Of all gates.
  const TensorView* lengths_;
  float* from_input_ = nullptr;  // [directions, steps, batch, width]
  float* from_hidden_ = nullptr;
  float* reset_hidden_ = nullptr;
  float* from_reset_ = nullptr;
};

}  // namespace

absl::Status LstmKernel(const LstmAttrs& attrs, const KernelContext& k) {
  return Recurrence(Cell::kLstm, attrs.direction, k, attrs.cell_limit).Run();
}

absl::Status GruKernel(const GruAttrs& attrs, const KernelContext& k) {
  const Cell cell =
      attrs.reset_after_product ? Cell::kGruResetAfterProduct : Cell::kGruResetBeforeProduct;
  return Recurrence(cell, attrs.direction, k).Run();
}

}  // namespace vmexe
