//! Learns from rustc whether a name in a pattern is a new variable, a constant or a variant.

use super::{Tracer, Val};
use crate::lang::ir::{Op, Scalar, Ty};
use crate::lang::value::Enum;

/// The constant that a name in a pattern stands for, if it does.
#[derive(Debug)]
pub struct Name<T>(Option<Box<T>>);

impl<T> Name<T> {
    /// `_arm` is `|value| match value { NAME => Some(move || NAME), _ => None }`. The inner closure has bytes only if
    /// it captures a variable. If it does not, it gives the constant, though no value that matches is at hand.
    ///
    /// # Safety
    ///
    /// The inner closure captures nothing but a `T`.
    pub unsafe fn new<F: Fn() -> T + Copy>(_: &Val<T>, _arm: impl FnOnce(T) -> Option<F>) -> Self {
        // SAFETY: the closure holds nothing.
        Self(
            (size_of::<F>() == 0 && size_of::<T>() > 0)
                .then(|| Box::new(unsafe { std::mem::zeroed::<F>() }())),
        )
    }

    fn refuse(&self, cx: &Tracer) -> Val<bool> {
        let ty = std::any::type_name::<T>();
        cx.refuse(format!("a pattern names a constant of type `{ty}`: match its parts one by one"));
        cx.constant(true)
    }

    /// What the name stands for once `value` has matched it.
    pub fn named(self, cx: &Tracer, value: Val<T>) -> Val<T> {
        let Some(constant) = self.0.and_then(|constant| cx.literal(&*constant)) else { return value };
        cx.discard(value);
        constant
    }
}

// Method resolution takes this if it can, and else that of `NumberNames`.
impl<T: Enum> Name<T> {
    /// Whether `value` matches the name.
    pub fn matches(self, cx: &Tracer, value: Val<T>) -> Val<bool> {
        let constant = self.0.as_deref().map(|constant| constant.plain_variant());
        if let Some(Some(variant)) = constant {
            return cx.is_variant(value, variant);
        }
        cx.discard(value);
        if constant.is_some() { self.refuse(cx) } else { cx.constant(true) }
    }
}

/// For a value that is no enum.
pub trait NumberNames<T> {
    /// Whether `value` matches the name.
    fn matches(self, cx: &Tracer, value: Val<T>) -> Val<bool>;
}

impl<T> NumberNames<T> for Name<T> {
    fn matches(self, cx: &Tracer, value: Val<T>) -> Val<bool> {
        let value = cx.take(value);
        match self.0.as_deref().map(|constant| cx.literal(constant)) {
            Some(Some(number)) => {
                cx.val(cx.operate(Op::Eq, vec![value, cx.take(number)], Ty::Scalar(Scalar::Bool)))
            }
            Some(None) => self.refuse(cx),
            None => cx.constant(true),
        }
    }
}
