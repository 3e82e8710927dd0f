"""Each test shows a trait of upstream's own LLVM. When one fails, its workaround has to change."""

import subprocess

import pytest
from programs import llvm_tool, run

ONE_ELEMENT = """
define amdgpu_kernel void @k(i8 %byte, <1 x i32> %other, ptr addrspace(1) %out) {
  %one = insertelement <1 x i8> zeroinitializer, i8 %byte, i64 0
  %bit = and <1 x i8> %one, splat (i8 1)
  %low = zext <1 x i8> %bit to <1 x i32>
  %wide = sext <1 x i8> %one to <1 x i32>
  %both = or <1 x i32> %low, %wide
  %real = bitcast <1 x i32> %both to <1 x float>
  %negative = fcmp olt <1 x float> %real, zeroinitializer
  %chosen = select <1 x i1> %negative, <1 x i32> zeroinitializer, <1 x i32> %other
  %word = extractelement <1 x i32> %chosen, i64 0
  %result = trunc i32 %word to i8
  store i8 %result, ptr addrspace(1) %out
  ret void
}"""
LINKED_LIST = """
define amdgpu_kernel void @k(<4 x i32> %row, i32 %first, ptr addrspace(1) %out) {
  %links = alloca [4 x i32], addrspace(5)
  %other = alloca [4 x i32], addrspace(5)
  store <4 x i32> %row, ptr addrspace(5) %links
  store <4 x i32> %row, ptr addrspace(5) %other
  %p1 = getelementptr i32, ptr addrspace(5) %links, i32 %first
  %second = load i32, ptr addrspace(5) %p1
  %p2 = getelementptr i32, ptr addrspace(5) %other, i32 %second
  %third = load i32, ptr addrspace(5) %p2
  %p3 = getelementptr i32, ptr addrspace(5) %links, i32 %third
  %fourth = load i32, ptr addrspace(5) %p3
  store i32 %fourth, ptr addrspace(1) %out
  ret void
}"""
AMD = "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100"


def test_extending_one_element_never_ends_on_rdna():
    with pytest.raises(subprocess.TimeoutExpired):
        run(llvm_tool("llc"), "-O3", *AMD, input=ONE_ELEMENT, timeout=3)


def test_promoting_allocas_uses_an_erased_load():
    # glibc then overwrites what is freed, so that the use cannot go unnoticed.
    poisoned = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    command = [llvm_tool("opt"), "-S", "-passes=amdgpu-promote-alloca", *AMD]
    done = subprocess.run(command, input=LINKED_LIST, env=poisoned, capture_output=True, text=True)
    assert done.returncode < 0


def test_a_narrow_atomic_that_changes_nothing_cannot_be_selected():
    kernel = """define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %out) {
      %old = atomicrmw or ptr addrspace(1) %p, i16 0 acq_rel
      store i16 %old, ptr addrspace(1) %out
      ret void
    }"""
    command = [llvm_tool("llc"), AMD[0], "-mcpu=gfx942"]
    assert (
        "Cannot select"
        in subprocess.run(command, input=kernel, capture_output=True, text=True).stderr
    )


def test_the_skipped_passes_keep_their_names_and_number():
    loop = """define void @f(ptr %p) {
      br label %again
    again:
      %done = load volatile i1, ptr %p
      br i1 %done, label %end, label %again
    end:
      ret void
    }"""
    command = [llvm_tool("opt"), "-O3", "-debug-pass-manager", "-disable-output", *AMD]
    log = subprocess.run(command, input=loop, capture_output=True, text=True, check=True).stderr
    assert log.count("Running pass: InstCombinePass") == 8
    assert "Running pass: LoopRotatePass" in log
    assert "Running pass: AMDGPUPromoteAllocaToVectorPass" in log
