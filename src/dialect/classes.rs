//! What the C++ of upstream's dialects says of a type, for the predicates of ODS constraints.
//!
//! Every answer is that of MLIR 22. Where the text of a type does not settle it, there is none.

use crate::ir::{AttrKind, Context, Dialects, FloatKind, Signedness, Type, TypeKind};

/// A C++ function of a type, whose result is a number or a truth.
pub(crate) type Query = fn(&Context, Type) -> Option<i64>;

/// The dialect, the mnemonic and the parameters of `!d.m<p>`, `#d<m p>` and the like.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let (dialect, rest) = text.strip_prefix(['!', '#'])?.split_once(['.', '<'])?;
    let rest = rest.trim_start_matches([' ', '"']);
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c));
    let (mnemonic, parameters) = rest.split_at(end.unwrap_or(rest.len()));
    Some((dialect, mnemonic, parameters.trim_start_matches([' ', '<'])))
}

/// Whether the text of a type or an attribute is of the kind `head`, such as `!llvm.ptr`.
pub(crate) fn has_head(text: &str, head: &str) -> bool {
    let name = |text| split(text).map(|parts| (parts.0, parts.1));
    text.bytes().next() == head.bytes().next() && name(text).is_some() && name(text) == name(head)
}

/// The kinds of types in a class that is written in C++, or that `.td` files use without including its
/// definition.
pub(crate) fn heads(class: &str) -> Option<&'static [&'static str]> {
    Some(match class {
        "LLVM::LLVMArrayType" => &["!llvm.array"],
        "LLVM::LLVMFunctionType" => &["!llvm.func"],
        "LLVM::LLVMPointerType" => &["!llvm.ptr"],
        "LLVM::LLVMStructType" => &["!llvm.struct"],
        "LLVM::LLVMTargetExtType" => &["!llvm.target"],
        "LLVM::LLVMLabelType" => &["!llvm.label"],
        "LLVM::LLVMMetadataType" => &["!llvm.metadata"],
        "LLVM::LLVMTokenType" => &["!llvm.token"],
        "LLVM::LLVMVoidType" => &["!llvm.void"],
        "fir::BaseBoxType" => &["!fir.box", "!fir.class"],
        "gpu::AsyncTokenType" => &["!gpu.async.token"],
        "gpu::MMAMatrixType" => &["!gpu.mma_matrix"],
        "gpu::SparseDnTensorHandleType" => &["!gpu.sparse.dntensor_handle"],
        "gpu::SparseSpGEMMOpHandleType" => &["!gpu.sparse.spgemmop_handle"],
        "gpu::SparseSpMatHandleType" => &["!gpu.sparse.spmat_handle"],
        "quant::AnyQuantizedType" => &["!quant.any"],
        "quant::CalibratedQuantizedType" => &["!quant.calibrated"],
        "quant::QuantizedType" => &["!quant.any", "!quant.calibrated", "!quant.uniform"],
        "spirv::ArrayType" => &["!spirv.array"],
        "spirv::CooperativeMatrixType" => &["!spirv.coopmatrix"],
        "spirv::ImageType" => &["!spirv.image"],
        "spirv::MatrixType" => &["!spirv.matrix"],
        "spirv::PointerType" => &["!spirv.ptr"],
        "spirv::RuntimeArrayType" => &["!spirv.rtarray"],
        "spirv::SampledImageType" => &["!spirv.sampled_image"],
        "spirv::StructType" => &["!spirv.struct"],
        "spirv::TensorArmType" => &["!spirv.arm.tensor"],
        _ => return None,
    })
}

fn is_builtin(text: &str) -> bool {
    split(text).is_some_and(|parts| Dialects::is_builtin(parts.0))
}

/// Whether a dialect's type has the interface `FloatType`.
pub(crate) fn is_float(text: &str) -> Option<bool> {
    is_builtin(text).then(|| has_head(text, "!llvm.ppc_fp128"))
}

/// Whether a dialect's type has the interface `ShapedType`.
pub(crate) fn is_shaped(text: &str) -> Option<bool> {
    const SHAPED: [&str; 6] = [
        "!amx.tile",
        "!emitc.array",
        "!spirv.arm.tensor",
        "!spirv.coopmatrix",
        "!xegpu.mem_desc",
        "!xegpu.tensor_desc",
    ];
    // Their shapes are not read, so they get no answer at all.
    (is_builtin(text) && !SHAPED.iter().any(|head| has_head(text, head))).then_some(false)
}

/// The function `name`, or the method that `name` gives as `class.method`.
pub(crate) fn query(name: &str) -> Option<Query> {
    Some(match name {
        "!llvm.ptr.getAddressSpace" | "LLVM::LLVMPointerType.getAddressSpace" => {
            |cx, ty| match parameters(cx, ty, "!llvm.ptr")? {
                "" => Some(0),
                space => leading_number(space),
            }
        }
        "!tosa.shape.getRank" => |cx, ty| leading_number(parameters(cx, ty, "!tosa.shape")?),
        "quant::QuantizedType.getStorageTypeIntegralWidth" => {
            |cx, ty| Some(quantized_storage(cx, ty)?.1)
        }
        "quant::QuantizedType.isSigned" => |cx, ty| Some(quantized_storage(cx, ty)?.0.into()),
        "tosa::isa_tosa_shape_type" => |cx, ty| Some(is(cx, ty, "!tosa.shape").into()),
        "fir::isa_complex" => |cx, ty| {
            let is_float = |element| matches!(cx.ty(element), TypeKind::Float(_));
            Some(matches!(*cx.ty(ty), TypeKind::Complex(element) if is_float(element)).into())
        },
        "sparse_tensor::getSparseTensorEncoding" => |cx, ty| Some(is_sparse(cx, ty).into()),
        "LLVM::isCompatibleFloatingPointType" => {
            |cx, ty| Some((is_llvm_float(cx, ty) || is(cx, ty, "!llvm.ppc_fp128")).into())
        }
        "LLVM::isCompatibleOuterType" => |cx, ty| is_llvm_outer(cx, ty).map(i64::from),
        "LLVM::isCompatibleVectorType" => |cx, ty| is_llvm_vector(cx, ty).map(i64::from),
        "LLVM::isScalableVectorType" => |cx, ty| match cx.ty(ty) {
            TypeKind::Vector { scalable, .. } => Some(scalable.contains(&true).into()),
            _ => None,
        },
        _ => return None,
    })
}

fn parameters<'c>(cx: &'c Context, ty: Type, head: &str) -> Option<&'c str> {
    match cx.ty(ty) {
        TypeKind::Dialect(text) if has_head(text, head) => Some(split(text)?.2),
        _ => None,
    }
}

fn is(cx: &Context, ty: Type, head: &str) -> bool {
    parameters(cx, ty, head).is_some()
}

fn leading_number(text: &str) -> Option<i64> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).next()?.parse().ok()
}

/// Whether a quantized type is stored with a sign, and in how many bits.
fn quantized_storage(cx: &Context, ty: Type) -> Option<(bool, i64)> {
    let text = parameters(cx, ty, "!quant.uniform").or_else(|| parameters(cx, ty, "!quant.any"))?;
    let width = ["i", "si", "ui", "u"].iter().find_map(|prefix| text.strip_prefix(prefix))?;
    Some((!text.starts_with('u'), leading_number(width)?))
}

fn is_sparse(cx: &Context, ty: Type) -> bool {
    match *cx.ty(ty) {
        TypeKind::Tensor { encoding: Some(encoding), .. } => {
            matches!(cx.attr(encoding), AttrKind::Other { text, .. } if has_head(text, "#sparse_tensor.encoding"))
        }
        _ => is(cx, ty, "!sparse_tensor.storage_specifier"),
    }
}

fn is_llvm_float(cx: &Context, ty: Type) -> bool {
    matches!(cx.ty(ty), TypeKind::Float(kind) if !matches!(kind, FloatKind::Small(_)))
}

fn is_llvm_outer(cx: &Context, ty: Type) -> Option<bool> {
    match cx.ty(ty) {
        TypeKind::Int { sign, .. } => Some(*sign == Signedness::Signless),
        TypeKind::Vector { shape, .. } => Some(shape.len() == 1),
        TypeKind::Dialect(text) if has_head(text, "!ptr.ptr") => None,
        TypeKind::Dialect(text) => Some(split(text)?.0 == "llvm"),
        _ => Some(is_llvm_float(cx, ty)),
    }
}

fn is_llvm_vector(cx: &Context, ty: Type) -> Option<bool> {
    let TypeKind::Vector { shape, element, .. } = cx.ty(ty) else { return Some(false) };
    match cx.ty(*element) {
        _ if shape.len() != 1 => Some(false),
        TypeKind::Dialect(text) => has_head(text, "!llvm.ptr").then_some(true),
        _ => is_llvm_outer(cx, *element),
    }
}
