//! Learns from rustc whether a lone name in a pattern is a constant or a new variable.

use super::{Tracer, Val};
use crate::lang::ir::{Op, Scalar, Ty};
use crate::lang::value::Value;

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
    pub unsafe fn new<F: Fn() -> T + Copy, How>(_arm: impl FnOnce(T) -> Option<F>) -> Self
    where
        T: Value<How>,
    {
        // SAFETY: the closure holds nothing, or a `T`, of which zero bytes are a value.
        Self(
            (size_of::<F>() == 0 && size_of::<T>() > 0)
                .then(|| Box::new(unsafe { std::mem::zeroed::<F>() }())),
        )
    }
}

impl Tracer {
    /// Whether `value` matches the name.
    #[inline(never)]
    pub fn matches<T: 'static>(&self, value: Val<T>, name: Name<T>) -> Val<bool> {
        let value = self.take(value);
        match self.number_of(&name) {
            Some(constant) => {
                let args = vec![value, self.take(constant)];
                self.val(self.operate(Op::Eq, args, Ty::Scalar(Scalar::Bool)))
            }
            None => self.constant(true),
        }
    }

    /// What the name stands for once `value` has matched it.
    #[inline(never)]
    pub fn named<T: 'static>(&self, value: Val<T>, name: Name<T>) -> Val<T> {
        let Some(constant) = self.number_of(&name) else { return value };
        self.take(value);
        constant
    }

    fn number_of<T: 'static>(&self, name: &Name<T>) -> Option<Val<T>> {
        let number = self.literal(name.0.as_deref()?);
        if number.is_none() {
            let ty = std::any::type_name::<T>();
            self.refuse(format!("a pattern names a constant of type `{ty}`: match its parts one by one"));
        }
        number
    }
}
