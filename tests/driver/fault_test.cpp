// A fault of the compiler names the pass, the kernel and the source line, and exits with 70.
#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>
#include <vector>

#include "driver/failure.h"
#include "ir/base/activity.h"
#include "ir/builder.h"
#include "transforms/pipeline.h"

namespace tile2cu {
namespace {

ir::Location line(int number) {
  return std::make_shared<ir::Statement>(
      ir::Statement{.file = "a.cu", .line = number, .column = 3, .text = "x = y;", .source_line = "  x = y;"});
}

void expect_report(const std::function<void()>& fault, const std::string& what, const std::string& pass) {
  const auto work = [&] {
    fault();
    return 0;
  };
  EXPECT_EXIT(std::_Exit(driver::run_guarded(work)), testing::ExitedWithCode(70),
              "a.cu:7:3: internal error: " + what + ".*  x = y;.*in pass '" + pass + "', kernel 'blur<3>'");
}

void expect_report_from_pass(void (*fault)(), const std::string& what) {
  const auto pass = [&] {
    ir::Activity::reach(line(7));
    fault();
  };
  expect_report([&] { ir::in_activity("layouts", "blur<3>", line(1), pass); }, what, "layouts");
}

int descend(int depth) {
  volatile int frame[1024] = {depth};
  return depth < 0 ? 0 : descend(depth + 1) + frame[0];
}

TEST(Faults, UnexpectedException) {
  expect_report_from_pass([] { std::vector<int>().at(0) = 1; }, "vector");
}

TEST(Faults, Signal) {
  expect_report_from_pass([] { std::abort(); }, "Aborted");
}

TEST(Faults, StackOverflow) {
  expect_report_from_pass([] { descend(0); }, "Segmentation fault");
}

TEST(Faults, MalformedKernel) {
  ir::Kernel kernel;
  kernel.signature.display_name = "blur<3>";
  kernel.signature.location = line(1);
  kernel.signature.target = ir::find_target("sm_90a");
  ir::Builder builder(kernel.body, line(7));
  ir::Value* pointer = kernel.body.add_argument({ir::Element(ir::Scalar::I32).pointer()});
  builder.access(ir::OpKind::Store, {.base = pointer, .data = builder.integer(ir::Scalar::I32, 1)}, {});
  builder.yield();
  pointer->type = {ir::Scalar::F32};
  expect_report([&] { transforms::schedule(kernel, {}); }, ".*its base is a pointer",
                transforms::passes().front().name);
}

}  // namespace
}  // namespace tile2cu
