// The command-line tests hold the same readers and writers against NumPy.

#include <filesystem>

#include "loader/npy.h"
#include "loader/npz.h"
#include "tests/support/assembly.h"
#include "tests/support/testing.h"

namespace vmexe {
namespace {

namespace fs = std::filesystem;

class Files : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { fs::remove_all(folder_); }

  std::string Path(const char* name) const { return folder_ + "/" + name; }
  std::string Read(const char* name) const { return std::string(Must(ReadFile(Path(name))).bytes); }
  int64_t NumFiles() const { return std::distance(fs::directory_iterator(folder_), {}); }

 private:
  std::string folder_ = testing::TempDir() + "vmexe-XXXXXX";
};

TEST_F(Files, AWriteTakesEffectOnlyWhenCommitted) {
  ASSERT_TRUE(WriteFile(Path("a"), {"old"}).ok());
  ASSERT_TRUE(PendingFile::Write(Path("a"), {"new"}).ok());
  EXPECT_EQ(Read("a"), "old");
  EXPECT_EQ(NumFiles(), 1);
  ASSERT_TRUE(WriteFile(Path("a"), {"ne", "", "w"}).ok());
  EXPECT_EQ(Read("a"), "new");
}

TEST_F(Files, ReplacingKeepsLinksAndPermissions) {
  ASSERT_TRUE(WriteFile(Path("real"), {"old"}).ok());
  fs::permissions(Path("real"), fs::perms::owner_all);
  fs::create_symlink("real", Path("link"));
  ASSERT_TRUE(WriteFile(Path("link"), {"new"}).ok());
  EXPECT_EQ(Read("real"), "new");
  EXPECT_EQ(fs::status(Path("real")).permissions(), fs::perms::owner_all);
}

TEST_F(Files, FailuresNameThePath) {
  EXPECT_TRUE(Fails(ReadFile(Path("none")), ErrorKind::kIoError, "none': No such file"));
  EXPECT_TRUE(Fails(ReadFile(Path("")), ErrorKind::kIoError, "Is a directory"));
  EXPECT_TRUE(Fails(WriteFile(Path("no/folder"), {"x"}), ErrorKind::kIoError, "no/folder"));
  EXPECT_TRUE(Fails(WriteFile("/dev/full", {"x"}), ErrorKind::kIoError, "No space"));
}

TEST_F(Files, AnExecutableSurvivesItsFileBeingReplaced) {
  const auto write = [&](double addend) {
    return WriteFile(Path("m"),
                     {Serialize(FloatProgram({Op(Fn::kAdd, {T(0), C(0)}, T(1)), Return({T(1)})},
                                             {Single(addend)}))});
  };
  ASSERT_TRUE(write(1).ok());
  Context context(Must(Executable::Load(Path("m"))));
  ASSERT_TRUE(write(2).ok());
  EXPECT_TRUE(Near(Must(RunOn(context, {Single(10)}))[0], Single(11)));
}

absl::StatusOr<HostTensor> Parse(const std::string& dict, absl::string_view data) {
  return ParseNpy(FileContents::CopyOf(absl::StrCat(absl::string_view("\x93NUMPY\1\0", 8),
                                                    std::string{static_cast<char>(dict.size()), 0},
                                                    dict, data)));
}

TEST(Npy, ReadsAnyByteOrderAxisOrderAndAlignment) {
  EXPECT_TRUE(Near(Must(Parse("{'shape': (2L, 2L), 'fortran_order': True, 'descr': '>i2'} ",
                              {"\0\1\0\2\0\3\1\0", 8})),
                   Make(DType::kInt16, {2, 2}, {1, 3, 2, 256})));
}

TEST(Npy, RefusesWhatItCannotRead) {
  EXPECT_TRUE(Fails(Parse("{'descr': '|O', 'fortran_order': False, 'shape': ()}", ""),
                    ErrorKind::kUnsupported, "|O"));
  EXPECT_TRUE(Fails(Parse("{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}", "1234"),
                    ErrorKind::kInvalidFile, "takes 8 bytes"));
  EXPECT_TRUE(Fails(Parse("{'descr': '<f4', 'shape': ()}", "1234"), ErrorKind::kInvalidFile));
  const std::string header = Must(NpyHeader(Noise({3})));
  for (size_t cut = 0; cut <= header.size(); ++cut) {
    ASSERT_TRUE(
        Fails(ParseNpy(FileContents::CopyOf(header.substr(0, cut))), ErrorKind::kInvalidFile));
  }
}

TEST(Npz, RoundTripsAndNoticesDamage) {
  const std::vector<NamedTensor> arrays = {{"a/b:0", Noise({40, 3})}, {"empty", Int64s({})}};
  std::string bytes = Must(SerializeNpz(arrays));
  const std::vector<NamedTensor> read = Must(ParseNpz(bytes));
  ASSERT_EQ(read.size(), 2);
  for (size_t i = 0; i < 2; ++i) {
    EXPECT_EQ(read[i].name, arrays[i].name);
    EXPECT_TRUE(Near(read[i].tensor, arrays[i].tensor));
  }
  EXPECT_TRUE(Fails(ParseNpz(bytes.substr(0, 300)), ErrorKind::kInvalidFile));
  bytes[300] ^= 1;
  EXPECT_TRUE(Fails(ParseNpz(bytes), ErrorKind::kInvalidFile, "damaged"));
}

}  // namespace
}  // namespace vmexe
