// Files rest on these names, numbers and defaults. vocabulary.txt may gain lines, but none may
// change or go without a new format version and a migration.

#include <fstream>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "bytecode/file_format.h"
#include "tests/support/testing.h"

namespace vmexe {
namespace {

void AddOperator(const Operator& op, std::set<std::string>& lines) {
  lines.insert(absl::StrCat("operator ", op.name, ": ", op.signature));
  std::set<std::string> seen;
  for (const Attribute& attribute : op.possible_attrs()) {
    const bool is_default = seen.insert(attribute.name).second;
    lines.insert(
        absl::StrCat(is_default ? "default " : "choice ", op.name, " ", ToString({attribute})));
  }
}

std::set<std::string> Vocabulary() {
  std::set<std::string> lines;
  for (const Operator* op : AllOperators()) AddOperator(*op, lines);
  for (int i = 0; i < kNumFns; ++i)
    lines.insert(absl::StrCat("function ", Name(static_cast<Fn>(i))));
  for (int i = 0; i < kNumDTypes; ++i)
    lines.insert(absl::StrCat("dtype ", Name(static_cast<DType>(i))));
  for (int i = 0; i < kNumOpcodes; ++i)
    lines.insert(absl::StrCat("opcode ", i, " ", Name(static_cast<Opcode>(i))));
  for (int i = 0; i < kNumDimOps; ++i)
    lines.insert(absl::StrCat("arithmetic ", i, " ", Name(static_cast<DimOp>(i))));
  for (const char* layout : kLayoutNames) lines.insert(absl::StrCat("layout ", layout));
  lines.insert(absl::StrCat("index columns ", Port::kIndexColumns));
  return lines;
}

TEST(Vocabulary, IsTheOneListed) {
  std::set<std::string> unlisted = Vocabulary();
  std::ifstream file(VMEXE_VOCABULARY);
  for (std::string line; std::getline(file, line);)
    EXPECT_EQ(unlisted.erase(line), 1) << "Released files need: " << line;
  for (const std::string& line : unlisted) ADD_FAILURE() << "Add to vocabulary.txt: " << line;
}

}  // namespace
}  // namespace vmexe
