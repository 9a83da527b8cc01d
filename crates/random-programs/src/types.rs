//! The structs and aliases that the random programs use.

#![allow(missing_docs, reason = "the fields and aliases mean nothing but their types")]

use bytemuck::{Pod, Zeroable};

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Pair {
    pub float: f32,
    pub int: i32,
}

/// A field of each type, named as C names the type.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    pub double: f64,
    pub ulong: u64,
    pub long: i64,
    pub pair: Pair,
    pub uint: u32,
    pub shorts: [i16; 4],
    pub ushort: u16,
    pub uchar: u8,
    pub char: i8,
}

#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Packed {
    pub tag: u8,
    pub amount: u32,
    pub halves: [u16; 2],
}

pub type U8 = u8;
pub type U16 = u16;
pub type U32 = u32;
pub type U64 = u64;
pub type Usize = usize;
pub type I8 = i8;
pub type I16 = i16;
pub type I32 = i32;
pub type I64 = i64;
pub type Isize = isize;
pub type F32 = f32;
pub type F64 = f64;
