// Random calls of each operator.
#ifndef VMEXE_TESTS_SUPPORT_SAMPLERS_H_
#define VMEXE_TESTS_SUPPORT_SAMPLERS_H_

#include <map>
#include <string>

#include "bytecode/operators.h"
#include "tests/support/tensors.h"

namespace vmexe {

// A call that is usually valid.
struct Sample {
  Tensors operands;
  AttributeList attributes;
  int results = 0;
};

// By the name of the operator.
const std::map<std::string, Sample (*)()>& Samplers();

}  // namespace vmexe

#endif  // VMEXE_TESTS_SUPPORT_SAMPLERS_H_
