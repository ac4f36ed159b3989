#include <xxhash.h>

#include <cstring>
#include <set>

#include "bytecode/disassembler.h"
#include "bytecode/file_format.h"
#include "bytecode/verifier.h"
#include "kernels/packing.h"
#include "tests/support/assembly.h"
#include "tests/support/testing.h"

namespace vmexe {
namespace {

Program Sample() {
  Program program =
      FloatProgram({{Opcode::kSize, 0, {T(0)}, {I(0)}},
                    Op(DimOp::kMultiply, I(0), Lit(3), I(1)),
                    {Opcode::kPackVector, 0, {I(1)}, {T(6)}},
                    Op(ops::kMatMul, {Last(0), C(0), {}, C(1)}, {T(1)}, {ChainOf("add $0 $1")}),
                    Op(ops::kReshape, {Last(1), Last(6)}, {T(0)}),
                    Return({Last(0)})},
                   {PackPanels(Counting({4, 3})), Single(0.5)});
  program.inputs[0].shape = {{Port::kDynamic, "rows"}, {4, ""}};
  return program;
}

absl::StatusOr<Executable::Ptr> Load(const std::string& bytes) {
  return Executable::FromContents(FileContents::CopyOf(bytes));
}

TEST(Operators, HaveDistinctNamesAndReadableDefaults) {
  std::set<std::string> names;
  for (const Operator* op : AllOperators()) {
    EXPECT_TRUE(names.insert(op->name).second);
    EXPECT_EQ(OperatorNamed(op->name), op);
    EXPECT_THAT(op->write_attrs(Must(op->read_attrs({})).get()), testing::IsEmpty());
  }
}

TEST(Disassembler, ShowsOperandsAttributesAndLastUses) {
  EXPECT_EQ(Disassemble(Sample()), R"(c0: float32[4, 3] panels16

@main(t0):
    0  i0 = size t0, 0
    1  i1 = multiply i0, 3
    2  t6 = pack_vector i1
    3  t1 = matmul(t0^, c0, _, 0.5) epilogue="add $0 $1"
    4  t0 = reshape(t1^, t6^)
    5  return t0^
)");
}

TEST(FileFormat, RoundTripsWithAlignedWeights) {
  const std::string bytes = Serialize(Sample());
  const Executable::Ptr loaded = Must(Load(bytes));
  EXPECT_EQ(Serialize(loaded->program()), bytes);
  EXPECT_EQ(TypeString(loaded->program().inputs[0]), "float32[rows, 4]");
  EXPECT_EQ(TypeString(loaded->program().outputs[0]), "float32[...]");
  for (const HostTensor& constant : loaded->program().constants) {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(constant.data) % kAlignment, 0);
  }
  EXPECT_TRUE(Near(Must(RunProgram(Sample(), {Make(DType::kFloat32, {1, 4}, {0, 1, 0, 0})}))[0],
                   Vector({3.5, 4.5, 5.5})));
}

TEST(FileFormat, RefusesEveryCutAndEveryChangedByte) {
  const std::string bytes = Serialize(Sample());
  for (size_t i = 0; i < bytes.size(); ++i) {
    ASSERT_TRUE(Fails(Load(bytes.substr(0, i)), ErrorKind::kInvalidFile));
    std::string damaged = bytes;
    damaged[i] = static_cast<char>(damaged[i] ^ 1 << i % 8);
    ASSERT_FALSE(Load(damaged).ok()) << "byte " << i;
  }
}

TEST(FileFormat, ANewerVersionSaysToUpgrade) {
  std::string bytes = Serialize(Sample());
  ++bytes[offsetof(FileHeader, version)];
  EXPECT_TRUE(Fails(Load(bytes), ErrorKind::kUnsupported, "upgrade"));
  bytes[offsetof(FileHeader, version)] = 0;
  EXPECT_TRUE(Fails(Load(bytes), ErrorKind::kUnsupported, "compile the model again"));
}

// With the checksum repaired, the verifier and the shape functions stand alone.
// The sanitizers judge the runs.
TEST(FileFormat, ForgedProgramsAreRefusedOrRunSafely) {
  const std::string bytes = Serialize(Sample());
  FileHeader header;
  std::memcpy(&header, bytes.data(), sizeof(header));
  int refused = 0;
  int loaded = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string forged = bytes;
    forged[sizeof(header) + Uniform(0, static_cast<int64_t>(header.program_bytes) - 1)] =
        static_cast<char>(Coin() ? Uniform(0, 12) : Uniform(0, 255));
    header.program_checksum = XXH3_64bits(forged.data() + sizeof(header), header.program_bytes);
    std::memcpy(forged.data(), &header, sizeof(header));
    const absl::StatusOr<Executable::Ptr> executable = Load(forged);
    ++(executable.ok() ? loaded : refused);
    if (!executable.ok()) continue;
    Context context(*executable);
    context.set_limits({std::chrono::milliseconds(20)});
    context.pool().set_limit(1 << 20);
    RunOn(context, {Noise({2, 4})}).IgnoreError();
  }
  EXPECT_GT(refused, 1000);
  EXPECT_GT(loaded, 1000);
}

TEST(Verifier, RefusesBadInstructions) {
  const std::vector<std::pair<Instruction, const char*>> cases = {
      {Op(Fn::kRelu, {T(8)}, T(1)), "does not exist"},
      {Op(Fn::kRelu, {C(1)}, T(1)), "does not exist"},
      {Op(Fn::kRelu, {T(0)}, C(0)), "not a register"},
      {Op(Fn::kRelu, {T(0)}, T(0)), "replaces its operand"},
      {Op(Fn::kRelu, {T(0)}, T(6)), "another dtype"},
      {Op(Fn::kRelu, {I(0)}, T(1)), "integer register"},
      {Op(Fn::kAdd, {T(0), T(6)}, T(1)), "needs float32"},
      {Op(Fn::kRelu, {C(0)}, T(1)), "packed weights"},
      {Op(ops::kGather, {T(0)}, {T(1)}), "missing"},
      {Op(ops::kGather, {T(0), T(6), T(6)}, {T(1)}), "too many"},
      {Op(ops::kTopK, {T(0), T(6)}, {T(1)}), "1 results"},
      {Op(ops::kSplit, {T(0)}, {T(1), T(1)}), "written twice"},
      {Op(ops::kMatMul, {T(0), C(0)}, {T(1)}, {ChainOf("is_nan $0")}), "epilogue"},
      {{Opcode::kJump, 2}, "do not fit"},
      {{Opcode::kJumpUnless, 0, {T(0)}}, "do not fit"},
      {{Opcode::kMove, 0, {T(6)}, {T(0)}}, "do not fit"},
      {{Opcode::kElement, 0, {T(0)}, {I(0)}}, "do not fit"},
      {{Opcode::kCompute, kNumDimOps, {I(0), I(0)}, {I(0)}}, "do not fit"},
      {{Opcode::kCall, 1, {T(0)}, {T(1)}}, "do not fit"},
      {{Opcode::kTailCall, 0, {I(0)}}, "do not fit"},
      {{static_cast<Opcode>(kNumOpcodes)}, "do not fit"},
      {Return({}), "do not fit"}};
  for (const auto& [instruction, complaint] : cases) {
    EXPECT_TRUE(
        Fails(Verify(FloatProgram({instruction, Return({T(0)})}, {PackPanels(Noise({2, 2}))})),
              ErrorKind::kInvalidFile, complaint));
  }
}

TEST(Verifier, RefusesBadFunctionsAndPorts) {
  EXPECT_TRUE(Fails(Verify({}), ErrorKind::kInvalidFile));
  EXPECT_TRUE(Fails(Verify(FloatProgram({Op(Fn::kRelu, {T(0)}, T(1))})), ErrorKind::kInvalidFile,
                    "runs off"));
  Program program = Sample();
  program.inputs[0].dtype = DType::kInt8;
  EXPECT_TRUE(Fails(Verify(program), ErrorKind::kInvalidFile, "entry function"));
}

}  // namespace
}  // namespace vmexe
