#include "kernels/boxes.h"

#include <algorithm>
#include <numeric>

#include "kernels/parallel.h"
#include "kernels/suppression.h"

namespace vmexe {
namespace {

constexpr double kCyclesPerBox = 10;

int WorkersOn(int64_t problems, const KernelContext& k) {
  return static_cast<int>(std::min<int64_t>(k.threads, problems));
}

template <typename T>
absl::Status PickRows(bool pack, const KernelContext& k) {
  const TensorView& rows = k.input(0);
  const int64_t count = rows.shape[1];
  const int64_t width = rows.shape[2];
  for (int64_t batch = 0; batch < rows.shape[0]; ++batch) {
    T* const first = k.output(0).as<T>() + batch * count * width;
    std::fill_n(first, count * width, static_cast<T>(-1));
    int32_t valid = 0;
    for (int64_t place = 0; place < count; ++place) {
      const int64_t index = k.input(1).IntegerAt(batch * count + place);
      if (index >= count) return OutOfRange("row ", index, " does not exist");
      if (index < 0) continue;
      const T* row = rows.as<T>() + (batch * count + index) * width;
      const bool is_valid = static_cast<double>(*row) >= 0;
      if (is_valid || !pack) std::copy_n(row, width, first + (pack ? valid : place) * width);
      valid += is_valid;
    }
    k.output(1).as<int32_t>()[batch] = valid;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status NmsKernel(const NmsAttrs& attrs, const KernelContext& k) {
  const TensorView& scores = k.input(NmsAttrs::kScores);
  const int64_t classes = scores.shape[1];
  const int64_t problems = scores.shape[0] * classes;
  TensorView& out = k.output();
  SuppressionProblem common = {.count = scores.shape[2],
                               .form = attrs.form,
                               .decay = attrs.decay,
                               .max_candidates = attrs.top_k < 0 ? INT64_MAX : attrs.top_k,
                               .max_accepted = out.shape[0] / problems};
  if (const float* threshold = k.optional_floats(NmsAttrs::kIouThreshold)) {
    common.iou_threshold = *threshold;
  }
  if (const float* threshold = k.optional_floats(NmsAttrs::kScoreThreshold)) {
    common.score_threshold = *threshold;
  }
  if (attrs.form < NmsAttrs::Form::kLowAndHigh &&
      !(common.iou_threshold >= 0 && common.iou_threshold <= 1)) {
    return OutOfRange("the IoU threshold ", common.iou_threshold, " is outside [0, 1]");
  }

  const int workers = WorkersOn(problems, k);
  VMEXE_ASSIGN_OR_RETURN(const Suppressor suppressor,
                         Suppressor::Create(common.count, common.max_accepted, workers, k));
  VMEXE_ASSIGN_OR_RETURN(Survivor * survivors, k.Scratch<Survivor>(common.max_accepted, problems));
  VMEXE_ASSIGN_OR_RETURN(int64_t* counts, k.Scratch<int64_t>(problems));
  std::fill_n(counts, problems, 0);  // In case the run is stopped.
  ParallelFor(workers, problems, kCyclesPerBox * static_cast<double>(common.count),
              [&](int64_t begin, int64_t end, int worker) {
                SuppressionProblem problem = common;
                for (int64_t i = begin; i < end; ++i) {
                  problem.scores = scores.floats() + i * problem.count;
                  problem.coordinates =
                      k.input(NmsAttrs::kBoxes).floats() + i / classes * problem.count * 4;
                  counts[i] = suppressor.Run(problem, worker, survivors + i * problem.max_accepted);
                }
              });

  int64_t* row = out.as<int64_t>();
  for (int64_t i = 0; i < problems; ++i) {
    const int64_t batch = i / classes;
    for (const Survivor& survivor : absl::Span(survivors + i * common.max_accepted, counts[i])) {
      *row++ = batch;
      *row++ = i - batch * classes;
      *row++ = survivor.box;
    }
  }
  out.shape[0] = (row - out.as<int64_t>()) / 3;
  return absl::OkStatus();
}

absl::Status ValidRowsKernel(const BoxColumns& attrs, const KernelContext& k) {
  const TensorView& rows = k.input(0);
  const float threshold = *k.input(1).floats();
  const int64_t count = rows.shape[1];
  const int64_t width = rows.shape[2];
  ParallelFor(k.threads, rows.shape[0], CyclesToMove(2 * count * width * rows.element_size()),
              [&](int64_t begin, int64_t end, int /*worker*/) {
                for (int64_t batch = begin; batch < end; ++batch) {
                  const float* row = rows.floats() + batch * count * width;
                  float* kept = k.output(1).floats() + batch * count * width;
                  int32_t* indices = k.output(2).as<int32_t>() + batch * count;
                  int32_t valid = 0;
                  for (int32_t i = 0; i < count; ++i, row += width) {
                    if (!(row[attrs.score_column] > threshold &&
                          (attrs.class_column < 0 || row[attrs.class_column] >= 0))) {
                      continue;
                    }
                    std::copy_n(row, width, kept + valid * width);
                    indices[valid++] = i;
                  }
                  std::fill(kept + valid * width, kept + count * width, -1.0f);
                  std::fill(indices + valid, indices + count, -1);
                  k.output(0).as<int32_t>()[batch] = valid;
                }
              });
  return absl::OkStatus();
}

absl::Status SuppressRowsKernel(const SuppressRowsAttrs& attrs, const KernelContext& k) {
  const TensorView& rows = k.input(SuppressRowsAttrs::kRows);
  const int64_t count = rows.shape[1];
  const int64_t limit = k.input(SuppressRowsAttrs::kLimit).IntegerAt(0);
  const SuppressionProblem common = {
      .stride = rows.shape[2],
      .across_classes = attrs.across_classes,
      .iou_threshold = *k.input(SuppressRowsAttrs::kIouThreshold).floats(),
      .suppresses_at_threshold = true,
      .passes_non_positive = true,
      .max_candidates = attrs.top_k > 0 ? attrs.top_k : INT64_MAX,
      .max_accepted = limit < 0 ? INT64_MAX : limit};
  const int workers = WorkersOn(rows.shape[0], k);
  VMEXE_ASSIGN_OR_RETURN(const Suppressor suppressor,
                         Suppressor::Create(count, common.max_accepted, workers, k));
  VMEXE_ASSIGN_OR_RETURN(Survivor * all_survivors, k.Scratch<Survivor>(count, workers));
  VMEXE_ASSIGN_OR_RETURN(float* all_scores, k.Scratch<float>(count, workers));
  ParallelFor(workers, rows.shape[0], kCyclesPerBox * static_cast<double>(count),
              [&](int64_t begin, int64_t end, int worker) {
                Survivor* survivors = all_survivors + worker * count;
                float* scores = all_scores + worker * count;
                for (int64_t batch = begin; batch < end; ++batch) {
                  SuppressionProblem problem = common;
                  problem.count = k.input(SuppressRowsAttrs::kCounts).IntegerAt(batch);
                  int32_t* places = k.output().as<int32_t>() + batch * count;
                  std::fill_n(places, count, -1);
                  if (problem.iou_threshold <= 0) {
                    std::iota(places, places + problem.count, 0);
                    continue;
                  }
                  const float* first = rows.floats() + batch * count * problem.stride;
                  for (int64_t i = 0; i < problem.count; ++i) {
                    scores[i] = first[i * problem.stride + attrs.score_column];
                  }
                  problem.scores = scores;
                  problem.coordinates = first + attrs.corner_column;
                  if (attrs.class_column >= 0) problem.classes = first + attrs.class_column;
                  for (const Survivor& survivor :
                       absl::Span(survivors, suppressor.Run(problem, worker, survivors))) {
                    places[survivor.place] = survivor.box;
                  }
                }
              });
  return absl::OkStatus();
}

absl::Status PickRowsKernel(const PickRowsAttrs& attrs, const KernelContext& k) {
  return VisitDType(k.input(0).dtype, [&]<typename T>(T) { return PickRows<T>(attrs.pack, k); });
}

}  // namespace vmexe
