//! The rules for methods, enums, closures, slices, iterators and panics. `template` says what their holes mean, and
//! `src/items.rs` has what they call.

/// Something that a hole can ask for.
pub struct Kind {
    pub name: &'static str,
    /// A kind with rules that have a hole for this one, on the way to `Statement`.
    pub parent: &'static str,
    /// Whether all of its rules have loops.
    pub loops: bool,
    /// One to a line. They have holes for their own kind and for later ones.
    pub rules: &'static str,
}

const fn kind(name: &'static str, parent: &'static str, loops: bool, rules: &'static str) -> Kind {
    Kind { name, parent, loops, rules }
}

pub const KINDS: [Kind; 12] = [
    kind("Statement", "", false, STATEMENTS),
    kind("Value", "Statement", false, VALUES),
    kind("Consumed", "Value", true, CONSUMED),
    kind("Items", "Consumed", true, ITEMS),
    kind("Filtered", "Items", true, FILTERED),
    kind("Source", "Items", true, SOURCES),
    kind("Token", "Value", false, TOKENS),
    kind("Option", "Value", false, OPTIONS),
    kind("Result", "Value", false, RESULTS),
    kind("Word", "Value", false, WORDS),
    kind("Slice", "Value", false, SLICES),
    kind("Flagged", "Value", false, FLAGGED),
];

const STATEMENTS: &str = "
h = h * 33 + «Value» as u64;
«mut Word» += «Word»; «mut u32» ^= «Word».bits;
let mut «a» = [«Word», Word::ODD]; «let a[0].bits u32» «a»[«index 2»] -= «Word»; «a»[«index 2»] *= «Word»; «a»[1] /= «Word»; h ^= «a»[0].peek(«a»[1].bits) as u64;
let mut «a» = «Word»; «let a.bits u32» «a» <<= «Word»; «a» |= «Word»; «a» %= «Word»; «a» ^= «Word»; «a» >>= «Word»; «a» &= !«a»; h ^= «a».bits as u64;
«loops» «mut u32».raise(«u32»);
if let Some(«a») = «Option» { «let a u32» «block» } else «block»
if «bool» && let Token::Number(«a») = «Token» «let a u32» && let Ok(«b») = «Result» { «let b u32» «block» }
match «Token» { Token::End => «block» Token::Span { low: «a», rest: [_, «b»] } if «a» > 9 => { «let a u8» «let b i16» «block» } Token::Nested(Some(Word { bits: «a» }), true) | Token::Number(«a») => { «let a u32» «block» } _ => {} }
let Some(«a») = «Option» else { «leave» }; «let a u32» «block»
«loops» let mut «a» = «u32» % 200; while let Some(«b» @ 1..) = third(«a») { «a» = «b»; «let b u32» «body» }
«loops» let mut «a» = Cursor::over(&«table»[«below 3»..]); while let Some(«b») = «a».pop() && «b» != 3 { «let b u32» «let a.taken u32» «body» }
«loops» repeat(«small», |«a»| { «closure ()» «let a u32» «block» });
let mut «a» = |«b»: #| { «closure ()» «let b #» «block» }; «a»(3); «a»(#::MAX);
mem::swap(&mut «mut u32», &mut «mut u32»);
let «a» = &mut «mut u32»; «var *a u32» «block» *«a» += «u32»;
let «a» = &mut «mut Word»; «a».stir(«u32»); «var a.bits u32» «block»
«loops» for («a», «b») in «mut array».iter_mut().enumerate()«one .rev() .skip(1) .step_by(2)» { «let a usize» «var *b u32» *«b» ^= «u32»; «body» }
«loops» «mut array».iter_mut().zip(PRIMES).for_each(|(«a», «b»)| { «closure ()» «let b u32» *«a» += «u32»; });
«loops» let «c» = [«u32», «u32», 8]; for («a», &«b») in («small»..9).zip(&«c»).filter(|it| it.0 != 4) { «let a u32» «let b u32» «body» }
«loops» «needs out» for «a» in out.iter_mut().skip(«below 3») { *«a» ^= h as i64; h += 1; }
assert!(«holds»); debug_assert!(«holds», «message»);
assert!(«holds», «message»); assert_eq!(«holds», true); assert_ne!(«Word», Word::new(2), «message»);
if !«holds» { «effect» panic!(«message»); }
";

/// Each is a `u32`.
const VALUES: &str = "
«Word».bits
«Token».total()
«Option».unwrap_or(«u32»)
match «Result» { Ok(«a») => { «let a u32» «a» ^ «u32» } Err(«a») => «a» as u32 }
«lock» { let «a» = «below 4»; Cursor { rest: «Slice», taken: 1 }.rest.get(«a»).map_or(9, |it| it + 1) }
{ let («a», «b») = «Flagged»; «a» * 2 + «b» as u32 }
«loops» «lock» { «notes» let «a»: u32 = «Consumed»; «a» ^ notes.0 ^ notes.1 * 3 ^ notes.2 * 5 }
«mut Word».stir(«u32») + «Word».stir(«u32»)
«place Word».turned(«u32»).peek(«u32»)
«loops» «mut Word».draw(«small») + «Word».digits()
«loops» { let mut «a» = [«Word», «Word»]; «let a[1].bits u32» «a»[«index 2»].draw(«small») + «a»[«index 2»].stir(«u32») + «a»[0].bits - «a»[1].bits }
«loops» raised(Both(«u32», «u32»), «u32») + raised(«Token», Word::BONUS) + Score::total(&«Word»)
(Both(«Word», «Word») + Both(Word::ODD, Word::default()))[«index 2»].bits + cubic(«#», «#») as u32
(«Token» == «Token») as u32 + 2 * (Holder { is_set: «bool», word: «Word» } != Holder::default()) as u32
{ let «a»: u32 = «Word».into(); «a» + matches!(«Token», Token::Number(«b») | Token::Nested(Some(Word { bits: «b» }), _) if «b» > 5) as u32 }
«Option».or(«holds».then_some(1)).unwrap() + «Result».or_else(|«a»| if «a» > 99 { Err(«a») } else { Ok(1) }).expect(«message»)
match «u32» % 23 { 7 => unreachable!(), 8 => unreachable!(«message»), «a» => «a» }
«Option».map_or(«u32», |«a»| { «closure u32» «let a u32» «effect» «u32» }) + «Result».unwrap_or_else(|«a»| { «closure u32» «let a u8» «u32» })
«Option».is_some_and(|«a»| { «closure bool» «let a u32» «bool» }) as u32 + «Result».is_err() as u32 * 2 + «Option».unwrap_or_default()
both_narrow(«u32», «u32»).map_err(|«a»| «a».score()).unwrap_or_else(|«a»| «a»)
{ «lock» let «a» = |«b»: #| { «let b #» «u32» }; «a»(«#») + twice(«u32», |«c»| { «let c u32» «a»(«c» as #) + «u32» }) }
{ let «c» = «u32»; let mut «a» = |«b»| { «closure u32» «effect» «b» ^ «u32» }; «a»(«c») * 3 + «a»(1u32) }
{ let mut «c» = «Word»; let mut «a» = move |«b»: u32| { «lock» «alone» «let b u32» «c».stir(«u32») }; «c».bits += 1; «a»(1) + «a»(«u32») + «c».bits }
in_turn(«u32», |«a»| { «closure u32» «let a u32» «block» «u32» })
«loops» { let «a»: [#; 3] = array::from_fn(|«b»| { «closure #» «let b usize» «effect» «#» }); «a».map(|«b»| { «closure u32» «let b #» «effect» «u32» })[«index 3»] }
mem::replace(&mut «mut u32», «u32»)
«loops» «lock» weigh(«Slice») + PRIMES.partition_point(|&«a»| { «let a u32» «a» < «u32» % 16 }) as u32
«lock» match «Slice» { [] => 0, [«a»] => *«a», [«a», «b», ..] => { «let *a u32» «b» + «u32» } }
«lock» «Slice»[«index 2»]
«loops» «needs row» row.iter().rev().fold(«u32», |«a», &«b»| «a» * 3 + «b» as u32) + weigh(&[row[1..].len() as u32])
«needs at» (at.width() * at.y() + at.height() * «usize» + at.depth()) as u32
«needs options» if flag { options.0 as u32 } else { options.1.0 as u32 + options.1.1 as u32 }
";

/// Each is a `u32`.
const CONSUMED: &str = "
«Items».sum::<u32>()
«Items».product::<u32>()
(bits(«Items».map(|«a»| { «let a u32» «f32» }).sum::<f32>()) >> 29) as u32
«Items».fold(«u32», |«a», «b»| { «let b u32» «note b» «a» * 3 + «u32» })
«Items».count() as u32
«Items».any(|«a»| { «note a» «let a u32» «test a» }) as u32
«Items».all(|«a»| { «note a» «let a u32» «test a» }) as u32
«Items».position(|«a»| { «note a» «let a u32» «test a» }).map_or(99, |«a»| «a» as u32)
«Items».find(|&«a»| { «note a» «let a u32» «test a» }).unwrap_or(98)
«Items».min().unwrap_or(97)
«Items».max().unwrap_or(96)
«Items».«one min_by_key max_by_key»(|&«a»| { «note a» «a» % 3 }).unwrap_or(95)
{ let «c» = «Items»; let mut «a» = 0; for «b» in «c» { if «b» % 7 == 3 { break; } «a» = «a» * 5 + «b»; } «a» }
";

/// Iterators over `u32`. Where `std` knows a length it may skip the closures of items that it does not need, so only
/// one adapter follows a `map` here.
const ITEMS: &str = "
«Source»
«Filtered»
«Source».map(|«a»| { «note a» «let a u32» «a» + «u32» })«one .rev() .skip(2) .step_by(2) .take(2)»
«Source».zip(«Source»).enumerate()«one .rev() .skip(1) .take(3)».map(|(«a», («b», «c»))| { «note b» «a» as u32 + «b» * 3 + «c» })
«Slice».windows(«size»).map(|«a»| { «note a[0]» «a»[«a».len() - 1] })
«Slice».chunks_exact(«size»).rev().map(|«a»| «a».iter().sum::<u32>() + weigh(«a»))
(«small»..=«small» + 2).map(|«a»| { «note a» «let a u32» «u32» })
";

const FILTERED: &str = "
«Source».filter(|&«a»| { «note a» «let a u32» «test a» })
«Source».filter_map(|«a»| { «note a» «let a u32» «Option» }).rev()
«Source».take_while(|«a»| { «note *a» *«a» % 5 != 4 })
«Filtered».map(|«a»| { «note a» «let a u32» assert!(«holds», «message»); «a» ^ «u32» })
«Filtered».skip(«below 3»).take(«below 4»)
«Filtered».take(«below 5»).step_by(«size»)
«Filtered».enumerate().map(|(«a», «b»)| «a» as u32 * 9 + «b»)
«Filtered».zip(«Items»).map(|(«a», «b»)| «a» * 3 + «b»)
";

/// They know their length, and have no closure.
const SOURCES: &str = "
(«small»..«small» + 3)
«Slice».iter().copied()
[«u32», «u32», «u32»].into_iter()
«Source».rev()
«Source».skip(«below 3»)
«Source».take(«below 6»)
«Source».step_by(«size»)
";

const TOKENS: &str = "
Token::of(«u32»)
if «bool» { Token::Number(«u32») } else { Token::Span { rest: [«i16», 2], low: «u8» } }
«Option».map_or(Token::default(), |«a»| Token::Nested(Some(«a».into()), «a» > 7))
";

/// Each is an `Option<u32>`.
const OPTIONS: &str = "
third(«u32»)
«bool».then(|| { «closure u32» «effect» «u32» })
«Option».filter(|«a»| { «closure bool» «let *a u32» «bool» }).«one or xor and»(«Option»)
«Option».and_then(third).zip(«Result».ok()).map(|(«a», «b»)| «a» - «b»)
(|| { «lock» let «a» = «Option»?; «let a u32» Some(«u32» + third(«a»)?) })()
{ let mut «a» = «Option»; let «b» = «a».take(); «a».replace(«u32»).or(«b»).or_else(|| «a») }
«#».«one checked_add checked_sub checked_mul»(«#»).map(|«a»| «a» as u32)
«#».«one checked_div checked_rem checked_div_euclid checked_rem_euclid»(«#»).and_then(|«a»| «a».checked_neg().or(Some(«a»))).map(|«a»| «a» as u32)
«#».«one checked_shl checked_shr checked_pow»(«u32» % 70).map(|«a»| «a» as u32)
";

/// Each is a `Result<u32, u8>`.
const RESULTS: &str = "
narrow(«u32»)
third(«u32»).ok_or(«u8»)
«Result».map(|«a»| { «closure u32» «let a u32» «effect» «u32» }).and_then(narrow)
";

/// None is a place, so any method can be called on it.
const WORDS: &str = "
Word::new(«u32»)
{ «place Word» }
Word::from(«u32»)
(«Word» + «Word» - Word::ODD) * -«Word» / Word::new(«u32»)
(«Word» << «Word» | !Word::ODD >> «Word») % Word::new(«u32»)
«u32» * «Word» & Word::ODD ^ cubic(«Word», Word::ODD)
";

/// Each is a `&[u32]`, and needs a `«lock»`.
const SLICES: &str = "
&«array»[..]
&PRIMES[«below 3»..«below 4» + 3]
&«array»[«index 2»..]
&«Slice»[..=«index 2»]
back_half(if «bool» { «Slice» } else { &PRIMES })
";

/// Each is a `(u32, bool)`.
const FLAGGED: &str = "
{ let «a» = «#».«one overflowing_add overflowing_sub overflowing_mul»(«#»); («a».0 as u32, «a».1) }
{ let «a» = «#».«one overflowing_shl overflowing_shr overflowing_pow»(«u32» % 70); («a».0 as u32, «a».1 ^ «a».0.overflowing_neg().1) }
{ let «a» = «#».«one overflowing_div overflowing_rem»(«#» | 1); («a».0.saturating_mul(«#») as u32, «a».1) }
";
