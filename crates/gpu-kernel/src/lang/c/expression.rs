//! Writes expressions, with C's own operators wherever they mean the same.

use super::statement::{FunctionWriter, qualifier};
use crate::lang::ir::{Expr, ExprKind, Interval, Op, Primitive, Role, Scalar, Ty};

fn scalar(ty: Ty) -> Scalar {
    if let Ty::Scalar(scalar) = ty { scalar } else { unreachable!("`ops` takes only numbers here") }
}

/// C's operator for `op`, if it is defined and gives the same for all values that the operands can have.
fn infix(op: Op, args: &[Expr], ty: Ty, writer: &FunctionWriter<'_, '_>) -> Option<&'static str> {
    let is_traced = writer.function.is_traced();
    let wraps_in_c = matches!(ty, Ty::Scalar(Scalar::Unsigned(32 | 64)));
    let exact = !is_traced || ty.is_float() || wraps_in_c || Interval::after(op, args, ty).is_some();
    let divides = || !(ty.is_float() || is_traced && args[1].range.contains(-1));
    let shifts = || args[1].range.within(Interval::new(0, i128::from(scalar(ty).bits()) - 1));
    Some(match op {
        Op::Add if exact => "+",
        Op::Sub if exact => "-",
        Op::Mul if exact => "*",
        Op::Div if writer.unit.supplies_division_of(ty) => return None,
        Op::Div if ty.is_float() || divides() => "/",
        Op::Rem if divides() => "%",
        Op::Shl if wraps_in_c && shifts() => "<<",
        Op::Shr if shifts() => ">>",
        Op::And => "&",
        Op::Or => "|",
        Op::Xor => "^",
        Op::Eq => "==",
        Op::Ne => "!=",
        Op::Lt => "<",
        Op::Le => "<=",
        Op::Gt => ">",
        Op::Ge => ">=",
        _ => return None,
    })
}

impl FunctionWriter<'_, '_> {
    /// `expr` where nothing around it binds more tightly.
    pub(super) fn expr(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Select(parts) => {
                let [condition, then, otherwise] = &**parts;
                let is_logic = expr.ty == Ty::Scalar(Scalar::Bool);
                let condition = self.operand(condition);
                match (is_logic && otherwise.is_integer(0), is_logic && then.is_integer(1)) {
                    (true, _) => format!("{condition} && {}", self.operand(then)),
                    (_, true) => format!("{condition} || {}", self.operand(otherwise)),
                    // A long `match` is a chain of these, and compilers limit how deeply brackets may nest.
                    _ => format!("{condition} ? {} : {}", self.operand(then), self.expr(otherwise)),
                }
            }
            ExprKind::Op(op, args) if let Some(call) = self.operation_shortcut(*op, args, expr.ty) => call,
            ExprKind::Op(op, args) if let Some(symbol) = infix(*op, args, expr.ty, self) => {
                format!("{} {symbol} {}", self.operand(&args[0]), self.operand(&args[1]))
            }
            _ => self.operand(expr),
        }
    }

    /// `expr` where an operator is next to it.
    pub(super) fn operand(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Nothing => "0".into(),
            ExprKind::Integer => self.unit.integer(expr.range.low, scalar(expr.ty)),
            ExprKind::Float(bits) => self.unit.float(*bits, scalar(expr.ty)),
            ExprKind::Constant(at) => self.unit.constant(*at),
            ExprKind::Variable(at) if self.function.role(expr) == Role::Lent => {
                format!("(*{})", self.name(*at))
            }
            ExprKind::Variable(at) => self.name(*at),
            ExprKind::Field(..) | ExprKind::Element(..)
                if let Some(read) = self.read_in_any_storage(expr) =>
            {
                read
            }
            ExprKind::Field(whole, key) => {
                format!("{}.{}", self.operand(whole), self.unit.member(whole.ty, *key))
            }
            ExprKind::Element(slice, index) if self.unit.is_global_slice(slice.ty) => {
                format!("tdm_global({}.at)[{}]", self.operand(slice), self.expr(index))
            }
            ExprKind::Element(array, index) => {
                let member =
                    if matches!(self.function.role(array), Role::Local | Role::Lent) { ".at" } else { "" };
                format!("{}{member}[{}]", self.operand(array), self.expr(index))
            }
            ExprKind::Primitive(primitive, args) => self.primitive(*primitive, args),
            ExprKind::Call(function, args) => self.call(*function, args),
            ExprKind::Op(op, args) if let Some(call) = self.operation_shortcut(*op, args, expr.ty) => call,
            ExprKind::Op(op, args) if infix(*op, args, expr.ty, self).is_none() => {
                self.operation(*op, args, expr.ty)
            }
            ExprKind::Op(..) | ExprKind::Select(_) => format!("({})", self.expr(expr)),
        }
    }

    fn list(&mut self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.expr(expr)).collect::<Vec<_>>().join(", ")
    }

    fn call(&mut self, id: usize, args: &[Expr]) -> String {
        let mut list = Vec::from_iter(self.unit.program.functions[id].can_fail.then(|| "fault".to_owned()));
        for (arg, parameter) in args.iter().zip(&self.unit.program.functions[id].variables) {
            list.push(match parameter.role {
                Role::Lent if arg.ty == Ty::Unit => "0".into(),
                Role::Lent => format!("&{}", self.operand(arg)),
                _ => self.expr(arg),
            });
        }
        format!("{}({})", self.unit.functions[id], list.join(", "))
    }

    fn primitive(&mut self, primitive: Primitive, args: &[Expr]) -> String {
        let function = match primitive {
            Primitive::Thread => return "TDM_THREAD".into(),
            Primitive::Group => return "TDM_GROUP".into(),
            Primitive::Groups => return "TDM_GROUPS".into(),
            Primitive::Barrier => return "TDM_BARRIER".into(),
            Primitive::FaultCode => return "fault->code".into(),
            Primitive::FaultFirst => return "fault->a".into(),
            Primitive::FaultSecond => return "fault->b".into(),
            Primitive::Advance => {
                return format!("({} + {})", self.operand(&args[0]), self.operand(&args[1]));
            }
            Primitive::AtomicAdd | Primitive::FetchAdd | Primitive::FetchMin | Primitive::AtomicMax => {
                let (bits, target) = (scalar(args[0].ty).bits(), self.function.role(&args[0]).target());
                self.unit.has_atomics64 |= bits == 64;
                self.unit.needs_atomics64 |= bits == 64 && primitive != Primitive::AtomicAdd;
                let how = match primitive {
                    Primitive::FetchMin => "min",
                    Primitive::AtomicMax => "max",
                    _ => "add",
                };
                return format!(
                    "tdm_{how}{bits}({}, {})",
                    target.map_or("", |it| qualifier(it.0)),
                    self.list(args)
                );
            }
            Primitive::Words => {
                let space = self.function.role(&args[0]).target().map_or("", |it| qualifier(it.0));
                return format!("(({space} u32*){})", self.operand(&args[0]));
            }
            Primitive::Sync => {
                self.unit.has_syncs = true;
                "TDM_SYNC"
            }
            Primitive::Shuffle => "tdm_shuffle",
            Primitive::Exchange => "TDM_EXCHANGE",
            Primitive::Publish => "TDM_PUBLISH",
            Primitive::Await => "TDM_AWAIT",
            Primitive::All => "TDM_ALL",
            Primitive::Any => "TDM_ANY",
            Primitive::MulHigh => "tdm_mul_hi",
            Primitive::Aligned => "TDM_ALIGNED",
            Primitive::Hold => "tdm_hold",
            Primitive::Prefetch => "tdm_prefetch",
            Primitive::ReadOnce => "tdm_read_once",
            Primitive::WriteOnce => "tdm_write_once",
        };
        format!("{function}({})", self.list(args))
    }

    fn operation(&mut self, op: Op, args: &[Expr], ty: Ty) -> String {
        let first = &args[0];
        match op {
            Op::Slice if let Some(args) = args.as_array() => self.slice(args, ty),
            Op::Len => format!("{}.len", self.operand(first)),
            Op::Within => self.operand(first),
            Op::Not if ty == Ty::Scalar(Scalar::Bool) => format!("!{}", self.operand(first)),
            Op::Not => format!("({})~{}", self.unit.ty(ty), self.operand(first)),
            Op::Neg if ty.is_float() || Interval::after(op, args, ty).is_some() => {
                format!("(-{})", self.operand(first))
            }
            Op::Cast if ty.is_float() || !first.ty.is_float() => match self.unit.narrowing(scalar(ty)) {
                cast if cast.starts_with('(') => format!("{cast}{}", self.operand(first)),
                function => format!("{function}({})", self.expr(first)),
            },
            _ => {
                let types: Vec<Scalar> = args.iter().map(|arg| scalar(arg.ty)).collect();
                format!("{}({})", self.unit.intrinsic(op, &types, scalar(ty)), self.list(args))
            }
        }
    }
}
