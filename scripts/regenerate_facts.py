#!/usr/bin/env python3
"""Regenerates the built-in tables of op facts from the .td files of MLIR and flang."""

import argparse
import subprocess
from pathlib import Path

TABLES: Path = Path(__file__).resolve().parent.parent / "src/ir/facts/tables"

# The dialects whose custom syntax satura reads itself.
NATIVE: set[str] = {"builtin", "func", "arith", "math", "cf", "scf", "index", "ub", "memref", "pdl"}

MLIR: dict[str, str] = {
    "acc": "OpenACC/OpenACCOps.td",
    "affine": "Affine/IR/AffineOps.td",
    "amdgpu": "AMDGPU/IR/AMDGPU.td",
    "amx": "AMX/AMX.td",
    "arith": "Arith/IR/ArithOps.td",
    "arm_neon": "ArmNeon/ArmNeon.td",
    "arm_sme": "ArmSME/IR/ArmSME*Ops.td",
    "arm_sve": "ArmSVE/IR/ArmSVE.td",
    "async": "Async/IR/AsyncOps.td",
    "bufferization": "Bufferization/IR/BufferizationOps.td",
    "cf": "ControlFlow/IR/ControlFlowOps.td",
    "complex": "Complex/IR/ComplexOps.td",
    "emitc": "EmitC/IR/EmitC.td",
    "func": "Func/IR/FuncOps.td",
    "gpu": "GPU/IR/GPUOps.td",
    "index": "Index/IR/IndexOps.td",
    "irdl": "IRDL/IR/IRDLOps.td",
    "linalg": "Linalg/IR/LinalgOps.td Linalg/IR/LinalgRelayoutOps.td Linalg/IR/LinalgStructuredOps.td",
    "llvm": "LLVMIR/LLVMOps.td LLVMIR/LLVMIntrinsicOps.td",
    "math": "Math/IR/MathOps.td",
    "memref": "MemRef/IR/MemRefOps.td",
    "ml_program": "MLProgram/IR/MLProgramOps.td",
    "mpi": "MPI/IR/MPIOps.td",
    "nvgpu": "NVGPU/IR/NVGPUOps.td",
    "nvvm": "LLVMIR/NVVMOps.td",
    "omp": "OpenMP/OpenMPOps.td",
    "pdl": "PDL/IR/PDLOps.td",
    "pdl_interp": "PDLInterp/IR/PDLInterpOps.td",
    "ptr": "Ptr/IR/PtrOps.td",
    "quant": "Quant/IR/QuantOps.td",
    "rocdl": "LLVMIR/ROCDLOps.td",
    "scf": "SCF/IR/SCFOps.td",
    "shape": "Shape/IR/ShapeOps.td",
    "shard": "Shard/IR/ShardOps.td",
    "smt": "SMT/IR/SMT.td",
    "sparse_tensor": "SparseTensor/IR/SparseTensorOps.td",
    "spirv": "SPIRV/IR/SPIRVOps.td",
    "tensor": "Tensor/IR/TensorOps.td",
    "tosa": "Tosa/IR/TosaOps.td",
    "transform": "Transform/*/*Ops.td */TransformOps/*Ops.td",
    "ub": "UB/IR/UBOps.td",
    "vcix": "LLVMIR/VCIXOps.td",
    "vector": "Vector/IR/VectorOps.td",
    "wasmssa": "WasmSSA/IR/WasmSSAOps.td",
    "x86vector": "X86Vector/X86Vector.td",
    "xegpu": "XeGPU/IR/XeGPUOps.td",
    "xevm": "LLVMIR/XeVMOps.td",
}

FLANG: dict[str, str] = {
    "cuf": "Dialect/CUF/CUFOps.td",
    "fir": "Dialect/FIROps.td",
    "fircg": "Dialect/FIRCG/CGOps.td",
    "hlfir": "HLFIR/HLFIROps.td",
    "mif": "Dialect/MIF/MIFOps.td",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("satura", help="the satura binary")
    parser.add_argument("include", type=Path, help="LLVM's include directory")
    args = parser.parse_args()
    include: Path = args.include
    for root, dialects in [
        ("mlir/IR", {"builtin": "BuiltinOps.td"}),
        ("mlir/Dialect", MLIR),
        ("flang/Optimizer", FLANG),
    ]:
        for dialect, patterns in dialects.items():
            files = [f for p in patterns.split() for f in sorted((include / root).glob(p))]
            command = [args.satura, "dialect", *files, "-I", include, "--only", dialect]
            command += ["-o", TABLES / f"{dialect}.facts"]
            subprocess.run(command + ([] if dialect in NATIVE else ["--no-syntax"]), check=True)


if __name__ == "__main__":
    main()
