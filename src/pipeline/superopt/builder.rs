//! Builds a straight-line function from Rust.

use super::spelling::truth_type;
use crate::dialect::scalar::{self, Bits, Constant, Family, Flags, Lane, Operator, Spelled};
use crate::ir::{
    Attr, AttrKind, BlockId, Body, Context, Entity, Error, Location, Module, Op, Regions, Type,
    TypeKind, Value,
};

/// Builds a module with one public `func.func` of `arith` and `math` ops.
///
/// ```
/// use satura::FunctionBuilder;
/// use satura::dialect::scalar::Operator;
///
/// let mut f = FunctionBuilder::new("double")?;
/// let x = f.argument("i32")?;
/// let two = f.integer("i32", 2)?;
/// let product = f.apply(Operator::Mul, &[x, two])?;
/// assert!(f.finish(&[product])?.to_string().contains("arith.muli"));
/// # Ok::<(), satura::Error>(())
/// ```
pub struct FunctionBuilder {
    module: Module,
    name: String,
    body: Body,
    block: BlockId,
}

impl FunctionBuilder {
    /// Starts a function. Its name is made of ASCII letters, digits and `_$.-`.
    pub fn new(name: &str) -> Result<Self, Error> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_$.-".contains(c))
        {
            return Err(Error::new(format!("{name:?} is not a plain function name")));
        }
        let mut body = Body::default();
        let (region, block) = (body.add_region(), body.add_block());
        body[region].blocks.push(block);
        body.roots.push(region);
        // A module prints in the syntax that it was read in. `finish` replaces this op.
        Ok(Self { module: Module::parse("module {}")?, name: name.to_owned(), body, block })
    }

    /// Adds an argument of a type as MLIR writes it, such as `i32` or `vector<4xf32>`.
    pub fn argument(&mut self, ty: &str) -> Result<Value, Error> {
        let ty = self.cx().parse_type(ty)?;
        Ok(self.body.add_argument(self.block, ty, Location::default()))
    }

    /// An integer constant, or a splat of one. The value wraps to the type's width.
    pub fn integer(&mut self, ty: &str, value: i64) -> Result<Value, Error> {
        self.constant(ty, "an integer", |lane| match lane {
            Lane::Int(_) | Lane::Index => Some(Bits::from_i64(lane.width()?, value)),
            _ => None,
        })
    }

    /// A float constant, or a splat of one. The value is rounded to the type.
    pub fn float(&mut self, ty: &str, value: f64) -> Result<Value, Error> {
        self.constant(ty, "a float", |lane| {
            Some(scalar::float_from_f64(scalar::Format::of_lane(lane)?, value))
        })
    }

    /// An operator whose operands tell its result's type: any but a cast.
    pub fn apply(&mut self, operator: Operator, operands: &[Value]) -> Result<Value, Error> {
        let types = self.types(operands)?;
        let last = types.last().copied().filter(|_| !operator.is_cast());
        let result = if operator.is_comparison() {
            last.and_then(|ty| truth_type(self.cx(), ty))
        } else {
            last
        };
        self.operation(operator, operands, result)
    }

    /// A cast, such as [`Operator::ExtU`], to the type `ty`.
    pub fn cast(&mut self, operator: Operator, operand: Value, ty: &str) -> Result<Value, Error> {
        let ty = self.cx().parse_type(ty)?;
        self.operation(operator, &[operand], Some(ty))
    }

    /// Returns `results`, and gives the module.
    pub fn finish(mut self, results: &[Value]) -> Result<Module, Error> {
        let (inputs, outputs) =
            (self.types(&self.body[self.block].arguments)?, self.types(results)?);
        let cx = self.module.context.clone();
        let mut leave = Op::new(cx.intern_name("func.return"), Location::default());
        leave.operands = results.into();
        let leave = self.body.add_op(leave, []);
        self.body[self.block].ops.push(leave);

        let signature =
            cx.intern_type(TypeKind::Function { inputs: inputs.into(), results: outputs.into() });
        let name = AttrKind::String { text: self.name.as_str().into(), ty: None };
        let mut function = Op::new(cx.intern_name("func.func"), Location::default());
        function.properties = cx.dict(vec![
            ("function_type".into(), cx.intern_attr(AttrKind::Type(signature))),
            ("sym_name".into(), cx.intern_attr(name)),
        ]);
        function.regions = Regions::Isolated(self.module.bodies.push(self.body));
        let top = &mut self.module.bodies[Module::TOP];
        let (function, block) = (top.add_op(function, []), top[top.roots[0]].blocks[0]);
        top[block].ops = vec![function];

        Ok(self.module)
    }

    fn cx(&self) -> &Context {
        &self.module.context
    }

    fn types(&self, values: &[Value]) -> Result<Vec<Type>, Error> {
        if values.iter().any(|value| value.index() >= self.body.value_count()) {
            return Err(Error::new("a value belongs to another function"));
        }
        Ok(values.iter().map(|&value| self.body.type_of(value)).collect())
    }

    fn constant(
        &mut self,
        text: &str,
        kind: &str,
        bits: impl Fn(Lane) -> Option<Bits>,
    ) -> Result<Value, Error> {
        let (cx, ty) = (self.cx(), self.cx().parse_type(text)?);
        let spell = |bits| scalar::spell_constant(cx, Family::Arith, &Constant::Bits(bits), ty);
        let spelled = bits(Lane::of(cx, ty)).and_then(spell);
        let spelled =
            spelled.ok_or_else(|| Error::new(format!("`{text}` cannot hold {kind} constant")))?;
        Ok(self.push(spelled, &[], ty))
    }

    fn operation(
        &mut self,
        operator: Operator,
        operands: &[Value],
        result: Option<Type>,
    ) -> Result<Value, Error> {
        let (cx, types) = (self.cx(), self.types(operands)?);
        let spell = |result: Type| {
            let first = *types.first()?;
            let spelled =
                scalar::spell(cx, Family::Arith, operator, Flags::empty(), first, result, &[])?;
            // Reading the op back checks the number and the types of its operands.
            scalar::decode_parts(
                cx,
                cx.name(spelled.name),
                spelled.properties,
                Attr::EMPTY,
                &types,
                result,
            )?;
            Some((spelled, result))
        };
        let Some((spelled, result)) = result.and_then(spell) else {
            let types: Vec<String> = types.iter().map(|&ty| cx.show_type(ty)).collect();
            return Err(Error::new(format!(
                "`arith` has no {} of ({})",
                operator.name(),
                types.join(", ")
            )));
        };
        Ok(self.push(spelled, operands, result))
    }

    fn push(&mut self, spelled: Spelled, operands: &[Value], result: Type) -> Value {
        let mut op = Op::new(spelled.name, Location::default());
        op.properties = spelled.properties;
        op.operands = spelled.operands.iter().map(|&at| operands[usize::from(at)]).collect();
        let op = self.body.add_op(op, [result]);
        self.body[self.block].ops.push(op);
        self.body[op].result(0)
    }
}
