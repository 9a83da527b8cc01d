//! The methods of `Option`, `Result` and `bool`, and what `?` does.

use gpu_kernel_macros::library;

use crate::lang::private::{Bytes, Whole, operators};

#[library]
impl BoolMethods for bool {
    fn then<T: Copy>(self, value: impl FnOnce() -> T) -> Option<T> {
        if self { Some(value()) } else { None }
    }

    fn then_some<T: Copy>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

#[library]
impl<T: Copy> OptionMethods for Option<T> {
    #[inline]
    fn is_some(self) -> bool {
        matches!(self, Some(_))
    }

    #[inline]
    fn is_none(self) -> bool {
        matches!(self, None)
    }

    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }

    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }

    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }

    fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T {
        if let Some(value) = self { value } else { default() }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default + bytemuck::Zeroable + Bytes<Whole>,
    {
        self.unwrap_or(T::default())
    }

    fn map<U: Copy>(self, function: impl FnOnce(T) -> U) -> Option<U> {
        if let Some(value) = self { Some(function(value)) } else { None }
    }

    fn map_or<U: Copy>(self, default: U, function: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { function(value) } else { default }
    }

    fn map_or_else<U: Copy>(self, default: impl FnOnce() -> U, function: impl FnOnce(T) -> U) -> U {
        if let Some(value) = self { function(value) } else { default() }
    }

    fn and<U: Copy>(self, other: Option<U>) -> Option<U> {
        if self.is_some() { other } else { None }
    }

    fn and_then<U: Copy>(self, function: impl FnOnce(T) -> Option<U>) -> Option<U> {
        if let Some(value) = self { function(value) } else { None }
    }

    fn or(self, other: Self) -> Self {
        if self.is_some() { self } else { other }
    }

    fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_some() { self } else { other() }
    }

    fn xor(self, other: Self) -> Self {
        if self.is_some() && other.is_some() { None } else { self.or(other) }
    }

    fn filter(self, test: impl FnOnce(&T) -> bool) -> Self {
        if self.is_some_and(test) { self } else { None }
    }

    fn zip<U: Copy>(self, other: Option<U>) -> Option<(T, U)> {
        if let (Some(first), Some(second)) = (self, other) { Some((first, second)) } else { None }
    }

    fn ok_or<E: Copy>(self, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }

    fn ok_or_else<E: Copy>(self, error: impl FnOnce() -> E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error()) }
    }

    fn take(&mut self) -> Self {
        std::mem::replace(self, None)
    }

    fn replace(&mut self, value: T) -> Self {
        std::mem::replace(self, Some(value))
    }

    // A reference is a copy already.
    #[direct]
    fn copied(self) -> Self {
        self
    }

    #[direct]
    fn cloned(self) -> Self {
        self
    }

    #[direct]
    fn as_ref(self) -> Self {
        self
    }
}

#[library]
impl<T: Copy> NestedOptionMethods for Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self.unwrap_or(None)
    }
}

#[library]
impl<T: Copy, E: Copy> ResultMethods for Result<T, E> {
    #[inline]
    fn is_ok(self) -> bool {
        matches!(self, Ok(_))
    }

    #[inline]
    fn is_err(self) -> bool {
        matches!(self, Err(_))
    }

    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.ok().is_some_and(test)
    }

    fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool {
        self.err().is_some_and(test)
    }

    fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }

    fn err(self) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }

    fn unwrap_or(self, default: T) -> T {
        if let Ok(value) = self { value } else { default }
    }

    fn unwrap_or_else(self, default: impl FnOnce(E) -> T) -> T {
        match self {
            Ok(value) => value,
            Err(error) => default(error),
        }
    }

    fn unwrap_or_default(self) -> T
    where
        T: Default + bytemuck::Zeroable + Bytes<Whole>,
    {
        self.unwrap_or(T::default())
    }

    fn map<U: Copy>(self, function: impl FnOnce(T) -> U) -> Result<U, E> {
        self.and_then(|value| Ok(function(value)))
    }

    fn map_or<U: Copy>(self, default: U, function: impl FnOnce(T) -> U) -> U {
        self.ok().map_or(default, function)
    }

    fn map_err<F: Copy>(self, function: impl FnOnce(E) -> F) -> Result<T, F> {
        self.or_else(|error| Err(function(error)))
    }

    fn and_then<U: Copy>(self, function: impl FnOnce(T) -> Result<U, E>) -> Result<U, E> {
        match self {
            Ok(value) => function(value),
            Err(error) => Err(error),
        }
    }

    fn or_else<F: Copy>(self, function: impl FnOnce(E) -> Result<T, F>) -> Result<T, F> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => function(error),
        }
    }
}

/// What is left of a `None`.
#[derive(Debug, Clone, Copy)]
pub struct Nothing {}

#[library]
impl<T: Copy> Try for Option<T> {
    type Output = Result<T, Nothing>;

    fn branch(self) -> Self::Output {
        self.ok_or(Nothing {})
    }
}

#[library]
impl<T: Copy> FromRest<Nothing> for Option<T> {
    fn from_rest(_: Nothing) -> Self {
        None
    }
}

#[library]
impl<T: Copy, E: Copy> Try for Result<T, E> {
    type Output = Self;

    #[direct]
    fn branch(self) -> Self {
        self
    }
}

#[library]
impl<T: Copy, E: Copy, F: operators::From<E>> FromRest<E> for Result<T, F> {
    fn from_rest(error: E) -> Self {
        Err(F::from(error))
    }
}

#[library]
impl From<()> for () {
    fn from(_: ()) {}
}

#[library]
impl From<bool> for bool {
    #[direct]
    fn from(value: bool) -> bool {
        value
    }
}

#[library]
impl<T: Copy> From<T> for Option<T> {
    fn from(value: T) -> Self {
        Some(value)
    }
}
