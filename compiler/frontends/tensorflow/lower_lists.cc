// TensorList and TensorArray. An array's contents travel in its flow, and its handle is not looked
// at.

#include "compiler/frontends/tensorflow/node_context.h"

namespace vmexe {
namespace tensorflow {
namespace {

TensorList ListAt(const NodeContext& n, int input) {
  return n.surroundings.lists().Unwrap(n.Input(input));
}
Values Give(const NodeContext& n, const TensorList& list) {
  return {n.surroundings.lists().Wrap(list)};
}
Values Size(const TensorList& list) { return {list.Length().As(DType::kInt32)}; }

// A scalar stands for an unknown rank.
TensorList::Sizes ItemSizes(const Value* list) {
  if (!list->type.HasRank(1) || !list->type.elements) return std::nullopt;
  std::vector<int64_t> sizes;
  for (Dim size : *list->type.elements) sizes.push_back(size.known() ? size.value() : -1);
  return sizes;
}

// Whether the places are 0, 1, 2 and so on.
bool CountsUp(const Value* places) {
  while (ProducedBy(places, ops::kRequire) != nullptr) places = places->producer->inputs[0];
  if (!places->constant) {
    return ProducedBy(places, ops::kRange) != nullptr &&
           SingleInteger(places->producer->inputs[0]) == 0 &&
           SingleInteger(places->producer->inputs[2]) == 1;
  }
  for (int64_t i = 0; i < places->constant->count(); ++i) {
    if (!IsInteger(places->type.dtype) || places->constant->IntegerAt(i) != i) return false;
  }
  return true;
}

// Filling a whole list in order needs no loop, and keeps it in one tensor.
TensorList Scattered(const NodeContext& n, const TensorList& list, Term places, Term rows) {
  rows = rows.Require(places.Size(0).Equals(rows.Size(0)),
                      "the indices and the rows differ in number");
  if (CountsUp(places) && SingleInteger(list.Length() <= places.Size(0)) == 1)
    return TensorList(rows);
  const Values tensors = Repeat(places.Size(0), list.Tensors(), [&](Term i, const Values& state) {
    return list.WithTensors(state[0], state[1])
        .With(places.Gather(0, i), rows.Gather(0, i))
        .Tensors();
  });
  return n.builder().status().ok() ? list.WithTensors(tensors[0], tensors[1]) : list;
}

Values Reserve(const NodeContext& n) {
  return Give(n, {n.Type("element_dtype"), n.Input(1), ItemSizes(n.Input(0))});
}
Values Empty(const NodeContext& n) {
  return Give(n, {n.Type("element_dtype"), n.List({0}), ItemSizes(n.Input(0))});
}
Values FromTensor(const NodeContext& n) { return Give(n, TensorList(n.Input(0))); }
Values GetItem(const NodeContext& n) { return {ListAt(n, 0).At(n.Input(1))}; }
Values PushBack(const NodeContext& n) {
  return Give(n, ListAt(n, 0).With(ListAt(n, 0).Length(), n.Input(1)));
}
Values Resize(const NodeContext& n) { return Give(n, ListAt(n, 0).Resized(n.Input(1))); }
Values ListLength(const NodeContext& n) { return Size(ListAt(n, 0)); }
Values ListStack(const NodeContext& n) { return {ListAt(n, 0).Stacked()}; }
Values ListGather(const NodeContext& n) { return {ListAt(n, 0).Stacked().Gather(0, n.Input(1))}; }
Values ListConcat(const NodeContext& n) {
  return {ListAt(n, 0).Concatenated(0, /*new_axis=*/false)};
}
Values ListScatter(const NodeContext& n) {
  return Give(n, Scattered(n, ListAt(n, 0), n.Input(2), n.Input(1)));
}

Values SetItem(const NodeContext& n) {
  const TensorList list = ListAt(n, 0);
  const Term position = n.Input(1).As(DType::kInt64);
  if (n.Flag("resize_if_index_out_of_bounds")) return Give(n, list.With(position, n.Input(2)));
  return Give(n,
              list.With(position.Require(position < list.Length(), "the index is outside the list",
                                         RequireAttrs::Failure::kOutOfRange),
                        n.Input(2)));
}

Values PopBack(const NodeContext& n) {
  const TensorList list = ListAt(n, 0);
  const Term last = list.At(list.Length() - 1);
  return {Give(n, list.Resized(list.Length() - 1))[0], last};
}

Values NewArray(const NodeContext& n) {
  return {n.List({}),
          Give(n, {n.Type("dtype"), n.Input(0), SizesOf(AttributeOf(n.node, "element_shape"))})[0]};
}

Values Write(const NodeContext& n) { return Give(n, ListAt(n, 3).With(n.Input(1), n.Input(2))); }
Values Read(const NodeContext& n) { return {ListAt(n, 2).At(n.Input(1))}; }
Values ArrayScatter(const NodeContext& n) {
  return Give(n, Scattered(n, ListAt(n, 3), n.Input(1), n.Input(2)));
}
Values ArrayGather(const NodeContext& n) { return {ListAt(n, 2).Stacked().Gather(0, n.Input(1))}; }
Values ArrayConcat(const NodeContext& n) {
  return {ListAt(n, 1).Concatenated(0, /*new_axis=*/false)};
}
Values ArraySize(const NodeContext& n) { return Size(ListAt(n, 1)); }

constexpr OperatorEntry kOperators[] = {
    {"EmptyTensorList", Empty},
    {"TensorArrayConcatV3", ArrayConcat},
    {"TensorArrayGatherV3", ArrayGather},
    {"TensorArrayReadV3", Read},
    {"TensorArrayScatterV3", ArrayScatter},
    {"TensorArraySizeV3", ArraySize},
    {"TensorArrayV3", NewArray},
    {"TensorArrayWriteV3", Write},
    {"TensorListConcatV2", ListConcat},
    {"TensorListFromTensor", FromTensor},
    {"TensorListGather", ListGather},
    {"TensorListGetItem", GetItem},
    {"TensorListLength", ListLength},
    {"TensorListPopBack", PopBack},
    {"TensorListPushBack", PushBack},
    {"TensorListReserve", Reserve},
    {"TensorListResize", Resize},
    {"TensorListScatterIntoExistingList", ListScatter},
    {"TensorListSetItem", SetItem},
    {"TensorListStack", ListStack},
};

}  // namespace

OperatorEntries ListOperators() { return kOperators; }

}  // namespace tensorflow
}  // namespace vmexe
