// RUN: heddle opt %s --split-input-file --verify-diagnostics --canonicalize="max-iterations=3" | FileCheck %s
// RUN: heddle opt --pass-pipeline 'builtin.module(func.func(canonicalize))' -split-input-file \
// RUN:   -verify-diagnostics %s -o %t && FileCheck %s < %t
// RUN: not heddle opt %s --split-input-file --mlir-print-op-generic 2>&1 | FileCheck %s --check-prefix=PLAIN
// RUN: sed 's/undeclared SSA/something else/' %s | not heddle opt --split-input-file --verify-diagnostics 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNMET

// CHECK-LABEL: @folds
// CHECK-NEXT: arith.constant 4 : i32
func.func @folds() -> i32 {
  %two = arith.constant 2 : i32
  %sum = arith.addi %two, %two : i32
  return %sum : i32
}

// -----

func.func @broken() -> i32 {
  // PLAIN: opt.mlir:[[@LINE+3]]:10: error: use of undeclared SSA value {{.*}}[syntax]
  // UNMET: <stdin>:[[@LINE+2]]:10: error: unexpected error: {{.*}} [expectation]
  // expected-error@+1 {{undeclared SSA}}
  return %missing : i32
}

// -----

// CHECK-LABEL: @after_an_error
// PLAIN: "func.return"
func.func @after_an_error() {
  return
}
