#include "vm/profiler.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"

namespace vmexe {

void Profiler::Before(const Function& /*function*/, const Instruction& instruction,
                      Registers registers) {
  if (instruction.opcode != Opcode::kInvoke) return;
  operands_ =
      absl::StrJoin(instruction.inputs, ", ", [&](std::string* out, const Operand& operand) {
        out->append(operand.is_tensor() ? TypeString(registers.TensorAt(operand)) : "_");
      });
  started_ = Clock::now();
}

void Profiler::After(const Instruction& instruction, Registers registers) {
  if (instruction.opcode != Opcode::kInvoke) return;
  const Microseconds duration = Clock::now() - started_;
  Total& total = totals_[instruction.op];
  ++total.calls;
  total.time += duration;
  if (events_.size() < kMaxEvents) {
    events_.push_back({&instruction, started_ - created_, duration,
                       registers.tensors[instruction.outputs[0].index], std::move(operands_)});
  }
}

std::string Profiler::Summary() const {
  std::vector<std::pair<const Operator*, Total>> rows(totals_.begin(), totals_.end());
  std::ranges::sort(rows,
                    [](const auto& a, const auto& b) { return a.second.time > b.second.time; });
  Microseconds all{0};
  for (const auto& [op, total] : rows) all += total.time;
  std::string text =
      absl::StrFormat("%-22s %8s %12s %7s\n", "operator", "calls", "time (us)", "share");
  for (const auto& [op, total] : rows) {
    absl::StrAppendFormat(&text, "%-22s %8d %12.1f %6.1f%%\n", op->name, total.calls,
                          total.time.count(), 100 * (total.time / all));
  }
  return text;
}

std::string Profiler::TraceJson() const {
  nlohmann::json events = nlohmann::json::array();
  for (const Event& event : events_) {
    const Instruction& instruction = *event.instruction;
    events.push_back(
        {{"name", instruction.op->name},
         {"ph", "X"},
         {"pid", 1},
         {"tid", 1},
         {"ts", event.start.count()},
         {"dur", event.duration.count()},
         {"args",
          {{"source", instruction.origin},
           {"attributes", ToString(instruction.op->write_attrs(instruction.attrs.get()))},
           {"operands", event.operands},
           {"result", TypeString(event.result)}}}});
  }
  // Names come from models, and need not be UTF-8.
  return nlohmann::json({{"traceEvents", std::move(events)}})
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace vmexe
