#include "vm/invoker.h"

#include <algorithm>
#include <bit>
#include <random>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "kernels/team.h"
#include "vm/poison.h"

namespace vmexe {
namespace {

constexpr int64_t kPrivateBytes = 960 << 10;  // For each worker: about its L2 cache.

const Tensor& AsTensor(const TensorView* view) { return *static_cast<const Tensor*>(view); }
Tensor& AsTensor(TensorView* view) { return *static_cast<Tensor*>(view); }

// An input that nothing else can see, with room for `bytes`.
const Tensor* FindDonor(absl::Span<const TensorView* const> inputs, uint32_t candidates,
                        int64_t bytes) {
  for (; candidates != 0; candidates &= candidates - 1) {
    const Tensor& input = AsTensor(inputs[std::countr_zero(candidates)]);
    if (input.buffer.unique() && input.buffer->end() - input.data >= bytes &&
        std::ranges::count(inputs, &input) == 1) {
      return &input;
    }
  }
  return nullptr;
}

}  // namespace

void Invoker::set_threads(int threads) {
  if (std::exchange(threads_, threads) == threads) return;
  private_arena_.reset();
  private_scratch_ = nullptr;
}

absl::Status Invoker::Invoke(const Operator& op, const void* attrs,
                             absl::Span<const TensorView* const> inputs, uint32_t expendable,
                             absl::Span<TensorView* const> outputs) {
  Mapping mapping;
  ShapeContext shapes(inputs, outputs, mapping);
  VMEXE_RETURN_IF_ERROR(op.shape(attrs, shapes));

  const KernelContext k = {inputs, outputs, mapping, *this,
                           threads_ == 1 ? 1 : CoreClaim::Share(threads_)};
  Tensor& first = AsTensor(outputs[0]);
  const Reuse reuse = op.reuse(attrs, k);
  if (reuse.kind == Reuse::Kind::kView) {
    first.data = inputs[0]->data + reuse.byte_offset;
    first.buffer = AsTensor(inputs[0]).buffer;
    return absl::OkStatus();
  }

  int64_t bytes = first.byte_size();
  if (const Tensor* donor = FindDonor(inputs, reuse.operands & expendable, bytes)) {
    first.data = donor->data;
    first.buffer = donor->buffer;
  } else if (reuse.kind != Reuse::Kind::kExtend || !Allocate(first, 2 * bytes).ok()) {
    VMEXE_RETURN_IF_ERROR(Allocate(first, bytes));
  }
  for (TensorView* output : outputs.subspan(1)) {
    VMEXE_RETURN_IF_ERROR(Allocate(AsTensor(output), output->byte_size()));
    bytes |= output->byte_size();
  }
  if (bytes == 0) return absl::OkStatus();

  const absl::Cleanup free_scratch = [&] {
    scratch_.clear();
    small_scratch_used_ = private_scratch_used_ = 0;
  };
  return op.kernel(attrs, k);
}

absl::Status Invoker::Allocate(Tensor& tensor, int64_t bytes) {
  VMEXE_ASSIGN_OR_RETURN(tensor.buffer, pool_.Allocate(bytes));
  tensor.data = tensor.buffer->data();
  return absl::OkStatus();
}

absl::StatusOr<std::byte*> Invoker::Borrow(int64_t bytes) {
  if (!kChecksBounds && bytes <= std::ssize(small_scratch_) - small_scratch_used_) {
    return small_scratch_ +
           std::exchange(small_scratch_used_, small_scratch_used_ + RoundUp(bytes, kAlignment));
  }

  VMEXE_ASSIGN_OR_RETURN(BufferRef buffer, pool_.Allocate(bytes));
  return scratch_.emplace_back(std::move(buffer))->data();
}

PerWorker<std::byte> Invoker::BorrowPrivate(int64_t bytes) {
  if (kChecksBounds || bytes > kPrivateBytes - private_scratch_used_) return {};
  if (private_scratch_ == nullptr)
    private_scratch_ = private_arena_.emplace(0).Allocate(threads_ * kPrivateBytes).data;
  if (private_scratch_ == nullptr) return {};
  return {private_scratch_ + std::exchange(private_scratch_used_, private_scratch_used_ + bytes),
          kPrivateBytes};
}

Draw Invoker::NextDraw(std::optional<int64_t> seed) {
  if (seed) return {static_cast<uint64_t>(*seed), draws_[*seed]++};
  // Asked each time, so that forked processes do not share a series.
  static thread_local std::random_device entropy;
  return {entropy(), entropy()};
}

absl::StatusOr<std::vector<HostTensor>> Evaluator::Run(const Operator& op, const void* attrs,
                                                       absl::Span<const TensorView* const> operands,
                                                       int num_results) {
  std::vector<Tensor> tensors(operands.size() + num_results);
  std::vector<std::optional<DType>> types(operands.size());
  std::vector<const TensorView*> inputs(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i] == nullptr) continue;
    tensors[i] = {*operands[i], BufferRef()};
    types[i] = operands[i]->dtype;
    inputs[i] = &tensors[i];
  }
  VMEXE_ASSIGN_OR_RETURN(const std::vector<DType> result_types,
                         op.ResultTypes(attrs, types, num_results));
  std::vector<TensorView*> outputs(num_results);
  for (int i = 0; i < num_results; ++i) {
    outputs[i] = &tensors[operands.size() + i];
    outputs[i]->dtype = result_types[i];
  }
  VMEXE_RETURN_IF_ERROR(invoker_.Invoke(op, attrs, inputs, 0, outputs));
  std::vector<HostTensor> results(num_results);
  for (int i = 0; i < num_results; ++i) {
    VMEXE_ASSIGN_OR_RETURN(results[i], Hand(std::move(AsTensor(outputs[i]))));
  }
  return results;
}

absl::StatusOr<HostTensor> Evaluator::Hand(Tensor result) {
  if (results_ == Results::kAreCopied) return HostTensor::CopyOf(result);
  const TensorView view = result;
  if (!result.buffer.unique()) return HostTensor{view, nullptr};
  VMEXE_ASSIGN_OR_RETURN(Output output, pool_->Export(std::move(result)));
  return HostTensor{view, std::shared_ptr<ExportedTensor>(std::move(output))};
}

}  // namespace vmexe
