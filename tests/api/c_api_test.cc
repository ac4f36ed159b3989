#include <array>
#include <thread>

#include "tests/support/assembly.h"
#include "tests/support/testing.h"
#include "vmexe/dlpack.h"
#include "vmexe/vmexe.h"

namespace vmexe {
namespace {

testing::AssertionResult Is(vmexe_error* error, vmexe_error_kind kind, const char* text) {
  const absl::Status status = error != nullptr
                                  ? MakeError(static_cast<ErrorKind>(vmexe_error_get_kind(error)),
                                              vmexe_error_get_message(error))
                                  : absl::OkStatus();
  vmexe_error_free(error);
  return Fails(status, static_cast<ErrorKind>(kind), text);
}

// y = -x, for x of [rows, 2].
class CApi : public testing::Test {
 protected:
  void SetUp() override {
    Program program = FloatProgram({Op(Fn::kNegate, {Last(0)}, T(1)), Return({Last(1)})});
    program.inputs[0].shape = {{Port::kDynamic, "rows"}, {2, ""}};
    const std::string bytes = " " + Serialize(program);  // Misaligned, and soon gone.
    ASSERT_EQ(vmexe_executable_load_buffer(bytes.data() + 1, bytes.size() - 1, &executable_),
              nullptr);
    ASSERT_EQ(vmexe_context_create(executable_, &context_), nullptr);
  }
  void TearDown() override {
    vmexe_executable_free(std::exchange(executable_, nullptr));
    vmexe_context_free(std::exchange(context_, nullptr));
    vmexe_tensor_release(nullptr);
  }

  static std::vector<float> Floats(const vmexe_tensor& tensor) {
    const auto* data = static_cast<const float*>(tensor.data);
    return {data, data + tensor.shape[0] * tensor.shape[1]};
  }

  vmexe_executable* executable_ = nullptr;
  vmexe_context* context_ = nullptr;
  std::array<int64_t, 2> shape_ = {2, 2};
  std::array<float, 4> data_ = {1, 2, 3, 4};
  vmexe_tensor input_ = {VMEXE_FLOAT32, 2, shape_.data(), data_.data(), nullptr};
  vmexe_tensor output_ = {};
};

TEST_F(CApi, ListsPorts) {
  ASSERT_EQ(vmexe_executable_num_inputs(executable_), 1);
  const vmexe_port& port = *vmexe_executable_input(executable_, 0);
  EXPECT_STREQ(port.name, "x");
  EXPECT_STREQ(vmexe_dtype_name(port.dtype), "float32");
  EXPECT_THAT(absl::Span(port.shape, port.rank), testing::ElementsAre(VMEXE_DYNAMIC, 2));
  EXPECT_STREQ(port.labels[0], "rows");
  EXPECT_EQ(vmexe_executable_output(executable_, 0)->rank, VMEXE_DYNAMIC);
  EXPECT_EQ(vmexe_executable_output(executable_, 1), nullptr);
}

TEST_F(CApi, OutputsFeedLaterRunsAndOutliveEverything) {
  vmexe_tensor second;
  ASSERT_EQ(vmexe_run(context_, &input_, 1, &output_, 1), nullptr);
  ASSERT_EQ(vmexe_run(context_, &output_, 1, &second, 1), nullptr);
  TearDown();
  EXPECT_THAT(Floats(output_), testing::ElementsAre(-1, -2, -3, -4));
  vmexe_tensor_release(&output_);
  vmexe_tensor_release(&output_);
  EXPECT_THAT(Floats(second), testing::ElementsAre(1, 2, 3, 4));
  vmexe_tensor_release(&second);
}

TEST_F(CApi, TakesAnEmptyInputWithoutData) {
  shape_[0] = 0;
  input_.data = nullptr;
  ASSERT_EQ(vmexe_run(context_, &input_, 1, &output_, 1), nullptr);
  EXPECT_EQ(output_.shape[0], 0);
  vmexe_tensor_release(&output_);
}

TEST_F(CApi, BadCallsAreErrorsAndLeaveTheContextUsable) {
  const auto run = [&](const std::function<void(vmexe_tensor&)>& spoil) {
    vmexe_tensor input = input_;
    spoil(input);
    output_ = input_;
    vmexe_error* error = vmexe_run(context_, &input, 1, &output_, 1);
    EXPECT_EQ(output_.data, nullptr);
    return error;
  };
  const int64_t negative[] = {-1, 2};
  EXPECT_TRUE(Is(run([](vmexe_tensor& t) { t.rank = 1; }), VMEXE_SHAPE_MISMATCH, "input 'x'"));
  EXPECT_TRUE(Is(run([](vmexe_tensor& t) { t.rank = -1; }), VMEXE_OUT_OF_RANGE, "rank"));
  EXPECT_TRUE(Is(run([](vmexe_tensor& t) { t.dtype = VMEXE_INT32; }), VMEXE_TYPE_ERROR, "int32"));
  EXPECT_TRUE(Is(run([](vmexe_tensor& t) { std::memset(&t.dtype, 99, sizeof(t.dtype)); }),
                 VMEXE_TYPE_ERROR, "not a dtype"));
  EXPECT_TRUE(Is(run([](vmexe_tensor& t) { t.data = nullptr; }), VMEXE_TYPE_ERROR, "NULL"));
  EXPECT_TRUE(Is(run([](vmexe_tensor& t) { t.data = static_cast<const char*>(t.data) + 1; }),
                 VMEXE_TYPE_ERROR, "aligned"));
  EXPECT_TRUE(
      Is(run([&](vmexe_tensor& t) { t.shape = negative; }), VMEXE_OUT_OF_RANGE, "negative"));
  EXPECT_TRUE(Is(vmexe_run(context_, &input_, 1, nullptr, 0), VMEXE_TYPE_ERROR, "1 outputs"));
  EXPECT_TRUE(Is(vmexe_run(nullptr, &input_, 1, &output_, 1), VMEXE_TYPE_ERROR, "NULL"));
  EXPECT_TRUE(Is(vmexe_context_set_threads(context_, -1), VMEXE_OUT_OF_RANGE, "threads"));
  ASSERT_EQ(vmexe_run(context_, &input_, 1, &output_, 1), nullptr);
  vmexe_tensor_release(&output_);
}

TEST_F(CApi, OutputsGoWhereTheCallerSays) {
  std::array<float, 4> room = {};
  vmexe_run_options options = {.size = sizeof(options), .user_data = &room};
  options.allocate_output = [](void* given, size_t /*index*/, const vmexe_tensor* output,
                               size_t bytes) {
    return bytes == 16 && output->shape[0] == 2 ? given : nullptr;
  };
  for (const int64_t rows : {2, 1}) {
    shape_[0] = rows;
    ASSERT_EQ(vmexe_run_with_options(context_, &options, &input_, 1, &output_, 1), nullptr);
    EXPECT_EQ(output_.data == room.data(), rows == 2);
    EXPECT_EQ(Floats(output_).back(), -2 * rows);
    vmexe_tensor_release(&output_);
  }
  EXPECT_THAT(room, testing::ElementsAre(-1, -2, -3, -4));
}

TEST_F(CApi, OptionsOfALaterReleaseMustBeUnset) {
  struct {
    vmexe_run_options known;
    int64_t later;
  } options = {};
  const auto run = [&] {
    return vmexe_run_with_options(context_, &options.known, &input_, 1, &output_, 1);
  };
  EXPECT_TRUE(Is(run(), VMEXE_OUT_OF_RANGE, "sizeof"));
  options.known.size = sizeof(options);
  ASSERT_EQ(run(), nullptr);
  vmexe_tensor_release(&output_);
  options.known.timeout_seconds = -1;
  EXPECT_TRUE(Is(run(), VMEXE_OUT_OF_RANGE, "timeout"));
  options.later = 1;
  EXPECT_TRUE(Is(run(), VMEXE_UNSUPPORTED, "newer release"));
}

TEST_F(CApi, TensorsComeFromAndGoToDlpack) {
  std::array<int64_t, 2> shape = {1, 2};
  std::array<int64_t, 2> strides = {77, 1};
  const DLTensor given = {data_.data(),   {kDLCPU, 0},      2, {kDLFloat, 32, 1}, shape.data(),
                          strides.data(), 2 * sizeof(float)};
  ASSERT_EQ(vmexe_tensor_from_dlpack(&given, &input_), nullptr);
  ASSERT_EQ(vmexe_run(context_, &input_, 1, &output_, 1), nullptr);
  const void* data = output_.data;
  DLManagedTensor* result = vmexe_tensor_to_dlpack(&output_);
  EXPECT_EQ(output_.owner, nullptr);
  TearDown();
  ASSERT_EQ(vmexe_tensor_from_dlpack(&result->dl_tensor, &input_), nullptr);
  EXPECT_EQ(input_.data, data);
  EXPECT_EQ(input_.dtype, VMEXE_FLOAT32);
  EXPECT_THAT(Floats(input_), testing::ElementsAre(-3, -4));
  result->deleter(result);

  const auto refusal = [&](auto change) {
    DLTensor changed = given;
    change(changed);
    return vmexe_tensor_from_dlpack(&changed, &input_);
  };
  EXPECT_THAT(refusal([&](DLTensor& t) { t.shape = shape_.data(); }), testing::HasSubstr("dense"));
  EXPECT_THAT(refusal([](DLTensor& t) { t.device.device_type = kDLCUDA; }),
              testing::HasSubstr("CPU"));
  EXPECT_THAT(refusal([](DLTensor& t) { t.dtype.lanes = 4; }), testing::HasSubstr("dtype"));
  EXPECT_EQ(refusal([](DLTensor& t) { t.dtype = {kDLBfloat, 16, 1}; }), nullptr);
  EXPECT_EQ(input_.dtype, VMEXE_BFLOAT16);
}

TEST_F(CApi, LoadFailuresHaveKinds) {
  vmexe_executable* loaded = executable_;
  EXPECT_TRUE(Is(vmexe_executable_load("no such file", &loaded), VMEXE_IO_ERROR, "no such file"));
  EXPECT_EQ(loaded, nullptr);
  EXPECT_TRUE(
      Is(vmexe_executable_load_buffer("text", 4, &loaded), VMEXE_INVALID_FILE, "not a .vmexe"));
  EXPECT_STREQ(vmexe_error_kind_name(VMEXE_INVALID_FILE), "invalid_file");
}

TEST_F(CApi, ThreadsShareAnExecutable) {
  const auto serve = [&] {
    vmexe_context* context = nullptr;
    ASSERT_EQ(vmexe_context_create(executable_, &context), nullptr);
    for (int i = 0; i < 1000; ++i) {
      vmexe_tensor output;
      ASSERT_EQ(vmexe_run(context, &input_, 1, &output, 1), nullptr);
      ASSERT_EQ(Floats(output)[3], -4);
      vmexe_tensor_release(&output);
    }
    vmexe_context_free(context);
  };
  const std::jthread first(serve);
  const std::jthread second(serve);
}

}  // namespace
}  // namespace vmexe
