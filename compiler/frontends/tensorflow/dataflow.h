// A graph or a function with its edges resolved, and with the conditionals and loops that its
// Switch, Merge, Enter and Exit nodes spell out.
#ifndef VMEXE_COMPILER_FRONTENDS_TENSORFLOW_DATAFLOW_H_
#define VMEXE_COMPILER_FRONTENDS_TENSORFLOW_DATAFLOW_H_

#include <deque>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/hash_tables.h"
#include "compiler/frontends/tensorflow/graph.pb.h"

namespace vmexe {
namespace tensorflow {

using Nodes = google::protobuf::RepeatedPtrField<Node>;

inline constexpr int kMaxOutputs = 1 << 16;  // Of a node.

// An output of a node. A function's arguments are outputs of kArguments.
struct Edge {
  static constexpr int kArguments = -1;

  bool operator==(const Edge&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Edge& edge) {
    return Hash::combine(std::move(hash), edge.node, edge.output);
  }

  int node;
  int output;
};
using Edges = std::vector<Edge>;

// The nodes that run only on one side of a condition, or once for each trip of a loop.
struct Region {
  bool IsWithin(const Region* outer) const;
  int Depth() const { return parent != nullptr ? parent->Depth() + 1 : 0; }

  const Region* parent = nullptr;
  bool is_loop = false;
  Edge condition = {};  // Of a branch.
  bool side = false;
};

// The Merge nodes of one conditional, or the Exit nodes of one loop.
struct Construct {
  const Region* loop = nullptr;
  Edge condition = {};
  std::vector<int> results;
  Edges sides[2];  // What a conditional's results are if the condition is false, and if it is true.

  // A loop has a Merge for each variable, whose inputs are its first and its later values.
  std::vector<int> merges;
  Edges exits;  // What its results are after the last trip.

  Edges inputs;  // All that it reads from outside.
};

class Dataflow {
 public:
  // `arguments` are the names of a function's.
  Dataflow(const Nodes& nodes, const std::vector<std::string>& arguments);

  const Node& node(int index) const { return nodes_[index]; }
  absl::StatusOr<Edge> EdgeNamed(absl::string_view name) const;

  // Finds what computes `outputs`, going no further back than `given`. The rest needs this first.
  absl::Status Analyze(const Edges& outputs, const Edges& given);

  const Edges& InputsOf(int node) const { return facts_[node].inputs; }
  bool IsConditional(Edge edge) const { return RegionOf(edge) != &regions_.front(); }
  // The nodes whose values the outputs depend on, and the edges among them.
  const std::vector<int>& needed() const { return needed_; }
  bool IsRead(Edge edge) const { return read_.contains(edge); }
  // What it is a copy of, through any Identity nodes.
  Edge Unaliased(Edge edge) const;
  // Null unless the node is one of its results.
  const Construct* ConstructOf(int node) const { return facts_[node].construct; }
  // Whether a loop's variable is passed on as it is.
  bool IsFixed(int merge) const;

 private:
  struct Facts {
    Edges inputs;
    std::vector<int> controls;
    const Region* region = nullptr;  // For a Switch of a conditional, that around it.
    const Region* sides[2] = {};
    int position = -1;  // In an order that has every node after its inputs.
    Construct* construct = nullptr;
  };

  bool Is(int node, absl::string_view op) const;
  bool IsGiven(Edge edge) const { return edge.node == Edge::kArguments || given_.contains(edge); }

  const Region* RegionOf(Edge edge) const;

  absl::Status ResolveInputs(int index);
  absl::Status Sort(const Edges& outputs);
  absl::Status Place(int index);
  absl::Status MarkNeeded(const Edges& outputs);
  absl::Status AddExit(int index);
  absl::Status AddMerge(int index);
  bool Feeds(const Construct& conditional, int merge) const;
  void FindInputs(Construct& construct) const;

  const Nodes& nodes_;

  HashMap<std::string, Edge> names_;
  std::vector<Facts> facts_;
  HashSet<Edge> given_;
  HashSet<Edge> read_;
  std::vector<int> needed_;
  int num_placed_ = 0;

  std::deque<Region> regions_ = {Region()};
  HashMap<std::string, Region*> loops_;
  HashMap<std::tuple<const Region*, Edge, bool>, const Region*> branches_;
  std::deque<Construct> constructs_;
  HashMap<std::pair<const Region*, Edge>, Construct*> latest_;
};

// Such as "node 'conv1' (Conv2D)".
std::string Describe(const Node& node);

}  // namespace tensorflow
}  // namespace vmexe

#endif  // VMEXE_COMPILER_FRONTENDS_TENSORFLOW_DATAFLOW_H_
